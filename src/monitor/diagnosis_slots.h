/* The checks that concern slots. See diagnosis_checks.h. */
#pragma once

#include "monitor/inquest.h"

bool diagnosis_slot_is_lost(struct inquest *q);
bool diagnosis_cleanup_is_parked(struct inquest *q);
bool diagnosis_slot_is_too_large(struct inquest *q);
