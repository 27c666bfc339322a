/* Changes that never reach the binlog: its filters, and what a replica leaves out. Both checks
 * come after tables_load, and say nothing without REPLICATION CLIENT. */
#pragma once

#include "mysql/check/exam.h"

void filters_check_binlog(struct exam *exam);
void filters_check_replica(struct exam *exam);
