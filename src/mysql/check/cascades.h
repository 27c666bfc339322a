/* What stands in the way of following the cascades that the binlog leaves out. */
#pragma once

#include "mysql/check/exam.h"

/* Comes after grants_check_select. */
void cascades_check(struct exam *exam);
