/* The binlog dump commands, for which the two libraries have nothing in common. */
#include "mysql/client_private.h"

enum {
    DUMP_FLAG_NO_WAIT = 0x01,
    DUMP_FIRST_OFFSET = 4,
    COMMAND_DUMP_GTID = 0x1e,
    PACKET_END = 0xfe,
};

#ifdef MARIADB_PACKAGE_VERSION_ID

static bool send_dump(struct client *client, const char *file, uint64_t offset,
                      const struct span *gtids, uint32_t server_id, unsigned flags)
{
    struct buffer body = {0};
    if (gtids) {
        buffer_add_le(&body, flags, 2);
        buffer_add_le(&body, server_id, 4);
        buffer_add_le(&body, strlen(file), 4);
        buffer_add_text(&body, file);
        buffer_add_le(&body, offset, 8);
        buffer_add_le(&body, gtids->size, 4);
        buffer_add(&body, gtids->bytes, gtids->size);
    } else {
        buffer_add_le(&body, offset, 4);
        buffer_add_le(&body, flags, 2);
        buffer_add_le(&body, server_id, 4);
        buffer_add_text(&body, file);
    }
    MYSQL *mysql = client->mysql;
    enum enum_server_command command =
        gtids ? (enum enum_server_command)COMMAND_DUMP_GTID : COM_BINLOG_DUMP;
    int failed =
        mysql->methods->db_command(mysql, command, (const char *)body.bytes, body.size, 1, NULL);
    buffer_free(&body);
    return !failed;
}

/* Size 0 at the end. */
static bool read_packet(struct client *client, struct span *packet)
{
    unsigned long size = mysql_net_read_packet(client->mysql);
    if (size == packet_error || size == 0)
        return false;
    const uint8_t *bytes = client->mysql->net.read_pos;
    *packet = (struct span){bytes, bytes[0] == PACKET_END ? 0 : size};
    return true;
}

#else

static void write_gtids(MYSQL_RPL *dump, unsigned char *packet)
{
    memcpy(packet, dump->gtid_set_arg, dump->gtid_set_encoded_size);
}

static bool send_dump(struct client *client, const char *file, uint64_t offset,
                      const struct span *gtids, uint32_t server_id, unsigned flags)
{
    client->dump = (MYSQL_RPL){
        .file_name = file,
        .file_name_length = strlen(file),
        .start_position = offset,
        .server_id = server_id,
        .flags = flags,
    };
    if (gtids) {
        client->dump.flags |= MYSQL_RPL_GTID;
        client->dump.gtid_set_encoded_size = gtids->size;
        client->dump.gtid_set_arg = (void *)gtids->bytes;
        client->dump.fix_gtid_set = write_gtids;
    }
    return mysql_binlog_open(client->mysql, &client->dump) == 0;
}

/* Size 0 at the end. */
static bool read_packet(struct client *client, struct span *packet)
{
    if (mysql_binlog_fetch(client->mysql, &client->dump) != 0)
        return false;
    *packet = (struct span){client->dump.buffer, client->dump.size};
    return true;
}

#endif

bool client_dump(struct client *client, const char *file, uint64_t offset, const struct span *gtids,
                 uint32_t server_id, bool wait_at_end, struct error *err)
{
    if (!gtids && offset > UINT32_MAX) {
        error_set(err, ERROR_GAP, "MySQL cannot send a binlog file from beyond its first 4 GB");
        return error_hint(err, "Turn GTIDs on, which have no such limit.");
    }
    return send_dump(client, file ? file : "", offset ? offset : DUMP_FIRST_OFFSET, gtids,
                     server_id, wait_at_end ? 0 : DUMP_FLAG_NO_WAIT) ||
           client_fail(client, err);
}

bool client_next_event(struct client *client, struct span *event, struct error *err)
{
    struct span packet = {0};
    if (!read_packet(client, &packet))
        return client_fail(client, err);
    if (packet.size == 1)
        return error_set(err, ERROR_DATA, "MySQL at %s sent an empty binlog event",
                         client->server.address);
    /* A status byte comes first. */
    *event = packet.size ? (struct span){packet.bytes + 1, packet.size - 1} : (struct span){0};
    return true;
}
