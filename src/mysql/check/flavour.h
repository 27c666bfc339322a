/* Tells MySQL from the servers that only speak its protocol. No I/O. */
#pragma once

/* The product that a version and a version_comment (which may be NULL) give away, or NULL for
 * MySQL itself, MariaDB, and the builds of them that keep their binlog, such as Percona Server and
 * Aurora. */
const char *flavour_look_alike(const char *version, const char *comment);
