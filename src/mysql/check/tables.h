/* The tables that the patterns name: whether they exist, and whether they can be followed. */
#pragma once

#include "mysql/check/exam.h"

/* Fills the exam's lists of names. */
void tables_load(struct exam *exam);

void tables_check_patterns(struct exam *exam);
void tables_check_keys(struct exam *exam);
