/* The questions that only MariaDB is asked about its binlog. */
#pragma once

#include "mysql/client.h"
#include "mysql/position.h"

/* Adds @@gtid_binlog_pos to the set. It moves when a transaction is logged, before it commits. */
MUST_CHECK bool mariadb_logged_gtids(struct client *client, struct gtid_set *out,
                                     struct error *err);

/* Replaces the set with the GTIDs before a place, for which the server reads the file up to there.
 * ERROR_GAP if it has no such place. */
MUST_CHECK bool mariadb_gtids_at(struct client *client, const char *file, uint64_t offset,
                                 struct gtid_set *out, struct error *err);

/* Moves the end of the binlog back to the last commit, if that is earlier. It then has no GTIDs.
 * The session must have no view open, or it is told that view's place. */
MUST_CHECK bool mariadb_keep_committed(struct client *client, struct position *head,
                                       struct error *err);

/* Whether each of the position's GTIDs is in the history of the server, whose end is `head`.
 * If not: ERROR_GAP, with *behind set if it may yet receive them. */
MUST_CHECK bool mariadb_check_history(struct client *client, const struct position *position,
                                      const struct position *head, bool *behind, struct error *err);

/* Has the session's next dump start after these GTIDs, whatever file it asks for. */
MUST_CHECK bool mariadb_start_after(struct client *client, const struct gtid_set *gtids,
                                    struct error *err);
