/* What the warehouse keeps about streams' slots. */
#pragma once

#include "warehouse/conn.h"

extern const struct sink_slot_ops warehouse_slot_ops;
