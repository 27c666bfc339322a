/* Who runs this process, and where. */
#pragma once

struct identity {
    const char *user;
    const char *host;
};

/* Valid UTF-8, looked up once. Thread-safe. */
const struct identity *identity_get(void);
