#pragma once

#include "model/source.h"

/* source_ops.check */
void pgs_check(struct source *source, struct stop *stop, struct report *report);
