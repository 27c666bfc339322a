/* Opening a connection: the library's options, TLS, and the session's settings. */
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "mysql/client_private.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    MAX_PACKET_BYTES = 1 << 30,
    CODE_ACCOUNT_LOCKED = 3118,
};

static const char system_ca_directory[] = "/etc/ssl/certs";

static pthread_once_t library_once = PTHREAD_ONCE_INIT;
static char library_name[64];

#ifdef MARIADB_PACKAGE_VERSION_ID

enum {
    PLUGIN_TYPE_AUTHENTICATION = 2,
    CALLBACK_MODE_WRITE = 1,
};

/* Exported by the library, but missing from its installed headers. */
int ma_pvio_register_callback(my_bool add,
                              void (*callback)(int mode, MYSQL *mysql, const unsigned char *bytes,
                                               size_t size));

/* Connector/C goes on without TLS if the server has none, but its sha256 plugins then still take
 * the connection for secure, and send the password as it is. */
static void notice_missing_tls(int mode, MYSQL *mysql, const unsigned char *bytes, size_t size)
{
    (void)mode, (void)bytes, (void)size;
    if (mysql && mysql->server_capabilities && !(mysql->server_capabilities & CLIENT_SSL) &&
        (mysql->client_flag & CLIENT_PROTOCOL_41))
        mysql->options.use_ssl = 0;
}

static char lenient_mark[] = "tailrace_lenient";

/* Connector/C insists on TLS only when it is also to verify the server's name. So each mode that
 * needs TLS starts that way, and a lenient one relents here, once the request for TLS is sent. */
static void relent_after_tls_request(int mode, MYSQL *mysql, const unsigned char *bytes,
                                     size_t size)
{
    (void)bytes, (void)size;
    void *lenient = NULL;
    client_flag verify = false;
    if (mode != CALLBACK_MODE_WRITE || !mysql || !(mysql->client_flag & CLIENT_SSL) ||
        mysql_get_optionv(mysql, MARIADB_OPT_USERDATA, lenient_mark, &lenient) != 0 || !lenient)
        return;
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    mysql->client_flag &= ~CLIENT_SSL_VERIFY_SERVER_CERT; /* where early 3.3 releases keep it */
}

/* Threads that load a plugin at the same time fail. Loading them here lets connections open in
 * parallel, so that one unreachable host holds up no other. */
static void start_library(void)
{
    static const char *const plugins[] = {"caching_sha2_password", "sha256_password",
                                          "client_ed25519"};
    mysql_library_init(0, NULL, NULL);
    MYSQL *mysql = mem_check(mysql_init(NULL));
    for (size_t i = 0; i < COUNT_OF(plugins); i++)
        mysql_client_find_plugin(mysql, plugins[i], PLUGIN_TYPE_AUTHENTICATION);
    mysql_close(mysql);
    ma_pvio_register_callback(1, notice_missing_tls);
    ma_pvio_register_callback(1, relent_after_tls_request);
    snprintf(library_name, sizeof library_name, "MariaDB Connector/C %s", mysql_get_client_info());
}

/* Before 3.4 a CA alone has the chain checked. Later versions check the name too, or nothing. */
static void set_tls_mode(MYSQL *mysql, enum tls_mode mode)
{
    client_flag encrypt = mode != TLS_DISABLED;
    client_flag verify = encrypt && mode != TLS_PREFERRED;
    if (mode == TLS_REQUIRED || (mode == TLS_VERIFY_CA && mysql_get_client_version() < 30400))
        mysql_optionsv(mysql, MARIADB_OPT_USERDATA, lenient_mark, lenient_mark);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypt);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
}

int client_socket(const struct client *client)
{
    return mysql_get_socket(client->mysql);
}

#else

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
    snprintf(library_name, sizeof library_name, "libmysqlclient %s", mysql_get_client_info());
}

static void set_tls_mode(MYSQL *mysql, enum tls_mode mode)
{
    static const unsigned modes[] = {
        [TLS_PREFERRED] = SSL_MODE_PREFERRED,
        [TLS_DISABLED] = SSL_MODE_DISABLED,
        [TLS_REQUIRED] = SSL_MODE_REQUIRED,
        [TLS_VERIFY_CA] = SSL_MODE_VERIFY_CA,
        [TLS_VERIFY_IDENTITY] = SSL_MODE_VERIFY_IDENTITY,
    };
    client_flag fetch_key = true; /* for caching_sha2_password without TLS */
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[mode]);
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &fetch_key);
}

int client_socket(const struct client *client)
{
    return client->mysql->net.fd;
}

#endif

const char *client_library(void)
{
    pthread_once(&library_once, start_library);
    return library_name;
}

static void set_tls(MYSQL *mysql, const struct source_options *options)
{
    enum tls_mode mode = options->tls_mode;
    if (mode == TLS_VERIFY_CA || mode == TLS_VERIFY_IDENTITY) {
        if (options->tls_ca_file)
            mysql_options(mysql, MYSQL_OPT_SSL_CA, options->tls_ca_file);
        else
            mysql_options(mysql, MYSQL_OPT_SSL_CAPATH, system_ca_directory);
    }
    if (mode != TLS_DISABLED && options->tls_cert_file) {
        const char *key = options->tls_key_file ? options->tls_key_file : options->tls_cert_file;
        mysql_options(mysql, MYSQL_OPT_SSL_CERT, options->tls_cert_file);
        mysql_options(mysql, MYSQL_OPT_SSL_KEY, key);
    }
    set_tls_mode(mysql, mode);
}

/* Option files and reconnection are off unless asked for. */
static void set_options(MYSQL *mysql, const struct source_options *options)
{
    unsigned protocol = MYSQL_PROTOCOL_TCP;
    unsigned local_infile = 0;
    unsigned timeout_s = (unsigned)((options->timeout_ms + 999) / 1000);
    unsigned connect_s = timeout_s && timeout_s < CONNECT_TIMEOUT_S ? timeout_s : CONNECT_TIMEOUT_S;
    unsigned long max_packet = MAX_PACKET_BYTES;
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &local_infile);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &connect_s);
    mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &timeout_s);
    mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &timeout_s);
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &max_packet);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tailrace");
    set_tls(mysql, options);
}

/* The libraries report a connection lost during the TLS handshake as a TLS error too. */
static bool is_tls_refusal(const char *message)
{
    static const char *const signs[] = {"certificate", "required", "key",    "verif",
                                        "protocol",    "alert",    "cipher", "file"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(message, signs[i]))
            return true;
    return false;
}

static bool fail_to_connect(struct client *client, const struct source_options *options,
                            struct error *err)
{
    unsigned code = mysql_errno(client->mysql);
    const char *message = mysql_error(client->mysql);
    client_fail(client, err);
    error_set(err, err->kind, "cannot connect to MySQL at %s: %s (error %u)",
              client->server.address, message, code);
    if (code == CR_SSL_CONNECTION_ERROR && is_tls_refusal(message)) {
        err->kind = ERROR_SETUP;
        error_hint(err, "Compare source.tls with the server's TLS settings and certificate.");
    } else if (code == CR_AUTH_PLUGIN_CANNOT_LOAD) {
        err->kind = ERROR_SETUP;
        error_hint(err, "Give the account the caching_sha2_password plugin, or on MariaDB "
                        "mysql_native_password.");
    } else if (code == ER_ACCESS_DENIED_ERROR || code == CODE_ACCOUNT_LOCKED) {
        error_hint(err, "Check the user and the password, and that the account is unlocked and "
                        "may log in from this host.");
    } else if (code == CR_SERVER_LOST && options->tls_cert_file) {
        /* In TLS 1.3 a server refuses a client's certificate only after the handshake. */
        error_hint(err,
                   "If the server is up, it may not trust the issuer of source.tls.cert_file.");
    }
    return false;
}

static bool log_in(struct client *client, const struct source_options *options,
                   const struct endpoint *host, struct error *err)
{
    set_options(client->mysql, options);
    if (stop_is_raised(client->stop) || !client_connect(client, options, host))
        return stop_is_raised(client->stop) ? client_fail_with(client, 0, "", err)
                                            : fail_to_connect(client, options, err);
    client->ticket = stop_watch(client->stop, client_socket(client));
    return true;
}

/* The server's defaults must not cut a result short, change a value, or end a waiting session. */
static bool set_session(struct client *client, struct error *err)
{
    return client_execute(client,
                          "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', autocommit = 1,"
                          " sql_select_limit = 18446744073709551615, sql_big_selects = 1,"
                          " sql_auto_is_null = 0, lock_wait_timeout = 3, wait_timeout = 28800,"
                          " net_write_timeout = 600 /*!50708 , max_execution_time = 0 */"
                          " /*M! , max_statement_time = 0, old_mode = '' */",
                          err);
}

static const char *variable(const struct result *variables, const char *name, const char *fallback)
{
    for (size_t i = 0; variables->column_count == 2 && i < variables->row_count; i++) {
        const char *found = result_text(variables, i, 0);
        if (found && strcmp(found, name) == 0 && result_text(variables, i, 1))
            return result_text(variables, i, 1);
    }
    return fallback;
}

/* "8.4.2-log" is 80402. */
static unsigned parse_version(const char *text)
{
    unsigned version = 0;
    for (int part = 0; part < 3; part++) {
        char *end = NULL;
        version = version * 100 + (unsigned)(strtoul(text, &end, 10) % 100);
        text = *end == '.' ? end + 1 : "";
    }
    return version;
}

/* MariaDB 10 greets with a false version first, for the sake of old replicas. */
static void set_version(struct server_info *server, const char *text)
{
    static const char disguise[] = "5.5.5-";
    server->mariadb = strcasestr(text, "MariaDB") != NULL;
    if (server->mariadb && text_starts_with(text, disguise))
        text += strlen(disguise);
    server->version_text = text;
    server->version = parse_version(text);
}

/* SHOW, unlike SELECT, does not fail on a server that lacks one of the variables. */
static bool read_server_info(struct client *client, struct error *err)
{
    struct server_info *server = &client->server;
    struct result all;
    if (!client_query(client,
                      "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_uuid',"
                      " 'server_id', 'hostname', 'port', 'gtid_mode', 'lower_case_table_names',"
                      " 'system_time_zone', 'binlog_checksum')",
                      &client->arena, &all, err))
        return false;
    set_version(server, variable(&all, "version", mysql_get_server_info(client->mysql)));
    server->gtids = server->mariadb || strcmp(variable(&all, "gtid_mode", "OFF"), "ON") == 0;
    server->fold_case = strcmp(variable(&all, "lower_case_table_names", "0"), "0") != 0;
    server->system_zone_is_utc = strcmp(variable(&all, "system_time_zone", ""), "UTC") == 0;
    server->checksums = strcmp(variable(&all, "binlog_checksum", "NONE"), "NONE") != 0;
    server->identity = variable(&all, "server_uuid", NULL);
    if (!server->identity)
        server->identity =
            arena_printf(&client->arena, "%s-%s-%s", variable(&all, "hostname", ""),
                         variable(&all, "port", ""), variable(&all, "server_id", ""));
    return true;
}

struct client *client_log_in(const struct source_options *options, const struct endpoint *host,
                             struct stop *stop, struct error *err)
{
    pthread_once(&library_once, start_library);
    struct client *client = mem_new(1, sizeof *client);
    client->mysql = mem_check(mysql_init(NULL));
    client->stop = stop;
    client->ticket = -1;
    client->server.address = arena_printf(
        &client->arena, strchr(host->host, ':') ? "[%s]:%u" : "%s:%u", host->host, host->port);
    if (!log_in(client, options, host, err)) {
        client_close(client);
        return NULL;
    }
    client->server.tls_cipher = mysql_get_ssl_cipher(client->mysql);
    set_version(&client->server, mysql_get_server_info(client->mysql));
    return client;
}

bool client_start_session(struct client *client, struct error *err)
{
    return set_session(client, err) && read_server_info(client, err);
}

struct client *client_open(const struct source_options *options, const struct endpoint *host,
                           struct stop *stop, struct error *err)
{
    struct client *client = client_log_in(options, host, stop, err);
    if (client && client_start_session(client, err))
        return client;
    client_close(client);
    return NULL;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    mysql_close(client->mysql);
    stop_unwatch(client->stop, client->ticket);
    arena_free(&client->arena);
    free(client);
}
