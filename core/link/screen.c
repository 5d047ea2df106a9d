#include "link/screen.h"

#include <enet/enet.h>
#include <string.h>

#include "link/link.h"

#define MIN_STRIDE 512 /* ENet's smallest MTU gives 548 */

static bool is_in_place(const ENetProtocolSendFragment *fragment, mw_screened *found) {
    uint64_t number = ENET_NET_TO_HOST_32(fragment->fragmentNumber),
             count = ENET_NET_TO_HOST_32(fragment->fragmentCount);
    uint64_t offset = ENET_NET_TO_HOST_32(fragment->fragmentOffset), total = ENET_NET_TO_HOST_32(fragment->totalLength);
    uint64_t stride = number ? offset / number : ENET_NET_TO_HOST_16(fragment->dataLength);
    if (stride < MIN_STRIDE || (found->stride && stride != found->stride)) return false;
    found->stride = (size_t)stride; /* it is no larger than a field of 32 bits */
    return number < count && count == (total + stride - 1) / stride && offset == number * stride &&
           ENET_NET_TO_HOST_16(fragment->dataLength) == (number + 1 < count ? stride : total - offset);
}

/* Returns false for a command that the protocol has no use for. */
static bool read_payload(const ENetProtocol *command, mw_reader *reader, mw_screened *found) {
    size_t size;
    int kind = command->header.command & ENET_PROTOCOL_COMMAND_MASK;
    switch (kind) {
    case ENET_PROTOCOL_COMMAND_SEND_RELIABLE:
        size = mw_read_raw(reader, ENET_NET_TO_HOST_16(command->sendReliable.dataLength)).size;
        break;
    case ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE:
        size = mw_read_raw(reader, ENET_NET_TO_HOST_16(command->sendUnreliable.dataLength)).size;
        break;
    case ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED:
        size = mw_read_raw(reader, ENET_NET_TO_HOST_16(command->sendUnsequenced.dataLength)).size;
        break;
    case ENET_PROTOCOL_COMMAND_SEND_FRAGMENT:
        mw_read_raw(reader, ENET_NET_TO_HOST_16(command->sendFragment.dataLength));
        size = ENET_NET_TO_HOST_32(command->sendFragment.totalLength);
        if (!is_in_place(&command->sendFragment, found)) return false;
        break;
    case ENET_PROTOCOL_COMMAND_CONNECT:
        found->connect_id = command->connect.connectID;
        return ENET_NET_TO_HOST_32(command->connect.mtu) >=
               MW_MTU; /* below that, ENet would make unreliable packets reliable */
    case ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE_FRAGMENT: return false;
    default: return true;
    }
    if ((kind == ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED) != (command->header.channelID == MW_CHANNEL_VOICE))
        return false;
    if (size > found->largest_packet) found->largest_packet = size;
    return size >= MW_MIN_PACKET_BYTES;
}

bool mw_screen_datagram(mw_bytes datagram, mw_screened *found) {
    mw_reader reader = mw_reader_of(datagram);
    unsigned header = (unsigned)mw_read_byte(&reader) << 8;
    header |= mw_read_byte(&reader);
    *found = (mw_screened){.slot = header & ENET_PROTOCOL_MAXIMUM_PEER_ID};
    if (header & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME) mw_read_raw(&reader, sizeof(enet_uint16));
    if (!reader.left || header & ENET_PROTOCOL_HEADER_FLAG_COMPRESSED) return false;

    /* A CONNECT must come alone, since ENet would run the commands after it without the limits on a handshake. */
    bool connects = found->connects = found->slot == ENET_PROTOCOL_MAXIMUM_PEER_ID;
    for (int room = connects ? 1 : ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS; reader.left; room--) {
        enet_uint8 kind = *reader.next & ENET_PROTOCOL_COMMAND_MASK;
        if (!room || !kind || kind >= ENET_PROTOCOL_COMMAND_COUNT) return false;
        if (connects != (kind == ENET_PROTOCOL_COMMAND_CONNECT)) return false;
        ENetProtocol command = {0};
        mw_bytes bytes = mw_read_raw(&reader, enet_protocol_command_size(kind));
        memcpy(&command, bytes.data, bytes.size);
        if (!read_payload(&command, &reader, found) || reader.failed) return false;
    }
    return true;
}
