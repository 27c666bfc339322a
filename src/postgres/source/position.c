#include "postgres/source/position.h"

#include "base/mem.h"

/* A position is written for each transaction, where printf would show in a profile. */
static char *put_number(char *out, uint64_t number, unsigned base, char end)
{
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = "0123456789ABCDEF"[number % base];
        number /= base;
    } while (number);
    while (count)
        *out++ = digits[--count];
    *out++ = end;
    return out;
}

static char *put_lsn(char *out, uint64_t lsn, char end)
{
    return put_number(put_number(out, lsn >> 32U, 16, '/'), (uint32_t)lsn, 16, end);
}

struct pgs_text pgs_lsn_text(uint64_t lsn)
{
    struct pgs_text out;
    put_lsn(out.text, lsn, '\0');
    return out;
}

static char *put_position(char *out, const struct pgs_position *position, char end)
{
    out = put_number(put_number(out, position->system, 10, ':'), position->timeline, 10, ':');
    return put_lsn(put_lsn(out, position->lsn, ':'), position->checked, end);
}

struct pgs_text pgs_position_text(const struct pgs_position *position)
{
    struct pgs_text out;
    put_position(out.text, position, '\0');
    return out;
}

struct pgs_text pgs_anchored_text(const struct pgs_position *position, struct pgs_anchor anchor)
{
    struct pgs_text out;
    char *next = put_lsn(put_position(out.text, position, '@'), anchor.lsn, ':');
    put_number(next, anchor.time_us, 10, '\0');
    return out;
}

/* Moves *text past the digits and the `end` that must follow them. */
static bool take_number(const char **text, unsigned base, uint64_t max, char end, uint64_t *out)
{
    static const char DIGITS[] = "0123456789ABCDEF";
    const char *next = *text;
    *out = 0;
    for (const char *found; (found = memchr(DIGITS, *next, base)); next++) {
        uint64_t digit = (uint64_t)(found - DIGITS);
        if (*out > (max - digit) / base)
            return false;
        *out = *out * base + digit;
    }
    bool ok = next != *text && *next == end;
    *text = next + 1;
    return ok;
}

static bool take_lsn(const char **text, char end, uint64_t *out)
{
    uint64_t high = 0;
    uint64_t low = 0;
    bool ok = take_number(text, 16, UINT32_MAX, '/', &high) &&
              take_number(text, 16, UINT32_MAX, end, &low);
    *out = high << 32U | low;
    return ok;
}

bool pgs_lsn_parse(const char *text, uint64_t *out)
{
    return take_lsn(&text, '\0', out);
}

static bool take_anchor(const char *text, struct pgs_anchor *out)
{
    return take_lsn(&text, ':', &out->lsn) &&
           take_number(&text, 10, UINT64_MAX, '\0', &out->time_us);
}

struct pgs_anchor pgs_anchor_of(const char *text)
{
    struct pgs_anchor anchor;
    const char *at = strchr(text, '@');
    return at && take_anchor(at + 1, &anchor) ? anchor : (struct pgs_anchor){0};
}

const char *pgs_cut_of(const char *text)
{
    const char *tilde = strchr(text, '~');
    return tilde ? tilde + 1 : NULL;
}

/* Sets *text to NULL after the last. */
static bool take_xid(const char **text, uint64_t *out)
{
    char end = strchr(*text, ',') ? ',' : '\0';
    bool ok = take_number(text, 10, UINT32_MAX, end, out);
    if (!ok || !end)
        *text = NULL;
    return ok;
}

static bool is_cut(const char *text)
{
    bool ok = true;
    for (uint64_t xid; text;)
        ok = take_xid(&text, &xid);
    return ok;
}

bool pgs_cut_has(const char *cut, uint32_t xid)
{
    uint64_t other = 0;
    bool has = !cut || (take_xid(&cut, &other) && pgs_xid_precedes(xid, (uint32_t)other));
    while (has && cut)
        has = take_xid(&cut, &other) && other != xid;
    return has;
}

/* A line is the timeline, its end and a reason, with tabs between. */
uint64_t pgs_history_fork(const char *history, uint32_t timeline)
{
    for (const char *line = history; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n");
        const char *next = line;
        uint64_t number = 0;
        uint64_t lsn = 0;
        if (take_number(&next, 10, UINT32_MAX, '\t', &number) && number == timeline &&
            take_lsn(&next, '\t', &lsn))
            return lsn;
    }
    return 0;
}

bool pgs_position_parse(const char *text, struct pgs_position *out, struct error *err)
{
    uint64_t timeline = 0;
    struct pgs_anchor anchor;
    char mark = text[strcspn(text, "@~")];
    *out = (struct pgs_position){0};
    if (take_number(&text, 10, UINT64_MAX, ':', &out->system) &&
        take_number(&text, 10, UINT32_MAX, ':', &timeline) && take_lsn(&text, ':', &out->lsn) &&
        take_lsn(&text, mark, &out->checked) &&
        (!mark || (mark == '@' ? take_anchor(text, &anchor) : is_cut(text)))) {
        out->timeline = (uint32_t)timeline;
        return true;
    }
    error_set(err, ERROR_DATA, "the stream's stored position is not one of a PostgreSQL server");
    return error_hint(err, "If the stream has had another kind of source, give this one another "
                           "name, or run `tailrace drop-stream` first.");
}

/* The log goes on to a later timeline only if that continues what it has read. A server's head says
 * nothing of an earlier one, whose end may have been lost. */
bool pgs_covers(const char *a_text, const char *b_text)
{
    struct pgs_position a;
    struct pgs_position b;
    struct error damaged;
    return pgs_position_parse(a_text, &a, &damaged) && pgs_position_parse(b_text, &b, &damaged) &&
           a.system == b.system &&
           (a.timeline == b.timeline || (a.timeline > b.timeline && strchr(a_text, '@'))) &&
           a.lsn >= b.lsn && a.checked >= b.checked;
}

bool pgs_is_blank(const char *text)
{
    struct pgs_position position;
    struct error damaged;
    return pgs_position_parse(text, &position, &damaged) && !position.lsn;
}

char *pgs_describe(const char *text)
{
    struct pgs_position position;
    struct error damaged;
    if (!pgs_position_parse(text, &position, &damaged))
        return mem_strdup(text);
    return mem_strdup(pgs_lsn_text(position.lsn).text);
}

const struct provenance *pgs_locate(const char *text, struct arena *arena)
{
    struct pgs_position position;
    struct error damaged;
    bool parsed = pgs_position_parse(text, &position, &damaged);
    struct pgs_text lsn = pgs_lsn_text(position.lsn);
    return provenance_copy(arena, &(struct provenance){
                                      .system = "postgresql",
                                      .position = parsed ? lsn.text : text,
                                      .transaction = "",
                                      .file = "",
                                      .offset = position.lsn,
                                  });
}
