/* A connect that a stop can end. Neither library can be interrupted in a name lookup or a login, so
 * those run on a thread of their own. One that is given up finishes alone, within the connect
 * time-out, which also keeps it from counting towards the server's max_connect_errors. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/mem.h"
#include "mysql/client_private.h"

enum {
    STOP_CHECK_MS = 100,
};

/* It owns all that the thread reads, since the thread may outlast the settings. */
struct login {
    MYSQL *mysql;
    char *host;
    char *user;
    char *password;
    uint16_t port;
    pthread_cond_t ended;
    bool done;
    bool succeeded;
    bool abandoned;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool any_abandoned;

static void login_free(struct login *login)
{
    pthread_cond_destroy(&login->ended);
    free(login->host);
    free(login->user);
    free(login->password);
    free(login);
}

static void *run(void *context)
{
    struct login *login = context;
    mysql_thread_init();
    bool succeeded = mysql_real_connect(login->mysql, login->host, login->user, login->password,
                                        NULL, login->port, NULL, CLIENT_MULTI_RESULTS) != NULL;
    pthread_mutex_lock(&mutex);
    bool abandoned = login->abandoned;
    login->done = true;
    login->succeeded = succeeded;
    pthread_cond_signal(&login->ended);
    pthread_mutex_unlock(&mutex);
    if (abandoned) {
        mysql_close(login->mysql);
        login_free(login);
    }
    mysql_thread_end();
    return NULL;
}

bool client_connect(struct client *client, const struct source_options *options,
                    const struct endpoint *host)
{
    struct login *login = mem_new(1, sizeof *login);
    login->mysql = client->mysql;
    login->host = mem_strdup(host->host);
    login->port = host->port;
    login->user = mem_strdup(options->user);
    /* A NULL password would be taken from the environment. */
    struct arena arena = {0};
    const char *password = secret_get(&options->password, &arena);
    login->password = mem_strdup(password ? password : "");
    arena_free(&arena);
    pthread_cond_init(&login->ended, NULL);

    pthread_mutex_lock(&mutex);
    pthread_t thread = thread_start(run, login);
    do
        condition_wait(&login->ended, &mutex, STOP_CHECK_MS);
    while (!login->done && !stop_is_raised(client->stop));
    bool abandoned = login->abandoned = !login->done;
    pthread_mutex_unlock(&mutex);
    if (abandoned) {
        pthread_detach(thread);
        any_abandoned = true;
        client->mysql = NULL;
        return false;
    }
    pthread_join(thread, NULL);
    bool succeeded = login->succeeded;
    login_free(login);
    return succeeded;
}

bool client_left_threads(void)
{
    return any_abandoned;
}
