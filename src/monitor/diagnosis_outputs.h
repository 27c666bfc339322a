/* The checks of a diagnosis that are about the journal and its outputs. */
#pragma once

#include "monitor/inquest.h"

bool diagnosis_journal_is_full(struct inquest *q);
bool diagnosis_output_is_stuck(struct inquest *q);

/* Words to end a detail with, or "": the output that will hold the stream up when it starts. */
const char *diagnosis_output_in_the_way(struct inquest *q);
