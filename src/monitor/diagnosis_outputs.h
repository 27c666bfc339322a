/* The checks of a diagnosis that are about the journal and its outputs. */
#pragma once

#include "monitor/inquest.h"

bool diagnosis_journal_is_full(struct inquest *q);
bool diagnosis_output_is_stuck(struct inquest *q);
