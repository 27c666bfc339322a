/* A table's mode and target, which may come from the rules of its former names. Pure. */
#pragma once

#include "model/rule.h"
#include "shape/lineage.h"

/* Sets the mode and the target of `naming`, and gives `next` the former names that bring a rule
 * along. Their mode and target stand, unless a rule that only a later name has says otherwise. */
void naming_bind(const struct rules *rules, struct table_name name, const struct lineage *past,
                 struct arena *arena, struct rule *naming, struct lineage *next);

/* That of the rule which gives the table its mode; 0 for ever. */
int64_t naming_history_keep_ms(const struct rules *rules, const struct table *table);

/* After naming_bind: also keeps the former names that these other rules need. */
void naming_follow(const struct rules *rules, struct table_name name, const struct lineage *past,
                   struct lineage *next);

/* Whether some rule matches `name` that does not match `other`. */
bool naming_tells_apart(const struct rules *rules, struct table_name name, struct table_name other);

bool naming_knows(const struct lineage *lineage, struct table_name former);
