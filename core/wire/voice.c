#include "wire/voice.h"

void mw_voice_write_up(mw_buf *out, const mw_voice_frame *frame) {
    mw_write_byte(out, (uint8_t)frame->sequence);
    mw_write_byte(out, (uint8_t)(frame->sequence >> 8));
    mw_write_byte(out, frame->is_end ? MW_VOICE_END : 0);
    mw_write_raw(out, frame->payload);
}

bool mw_voice_read_up(mw_bytes packet, mw_voice_frame *frame) {
    if (packet.size < MW_VOICE_HEADER_BYTES || packet.data[2] > MW_VOICE_END) return false;
    *frame = (mw_voice_frame){
        .sequence = (uint16_t)(packet.data[0] | packet.data[1] << 8),
        .is_end = packet.data[2] == MW_VOICE_END,
        .payload = {packet.data + MW_VOICE_HEADER_BYTES, packet.size - MW_VOICE_HEADER_BYTES},
    };
    return frame->payload.size <= MW_MAX_VOICE_PAYLOAD_BYTES && (frame->payload.size || frame->is_end);
}

void mw_voice_write_down(mw_buf *out, uint32_t speaker, uint8_t distance, mw_bytes packet) {
    mw_write_uint(out, speaker);
    mw_write_byte(out, distance);
    mw_write_blob(out, packet);
}

bool mw_voice_read_down(mw_reader *reader, mw_voice_frame *frame) {
    uint32_t speaker = (uint32_t)mw_read_uint(reader, MW_MAX_PLAYER_ID);
    uint8_t distance = mw_read_byte(reader);
    if (!mw_voice_read_up(mw_read_blob(reader, SIZE_MAX), frame) || !speaker) mw_reader_fail(reader);
    frame->speaker = speaker;
    frame->distance = distance;
    return !reader->failed;
}
