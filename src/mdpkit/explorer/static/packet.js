// The wire format, as in packets.py: a JSON header's length, the header, and then its arrays.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  int8: Int8Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};
const LENGTH_BYTES = 4;

export function pack(message) {
  const arrays = [];
  let size = 0;
  const json = JSON.stringify(message, (_, item) => {
    if (typeof item === "number" && !Number.isFinite(item)) return { $number: String(item) };
    if (!ArrayBuffer.isView(item)) return item;
    const type = Object.keys(ARRAY_TYPES).find((name) => item instanceof ARRAY_TYPES[name]);
    const offset = size;
    arrays.push([new Uint8Array(item.buffer, item.byteOffset, item.byteLength), offset]);
    size += item.byteLength;
    return { $array: type, offset, length: item.length };
  });
  const header = new TextEncoder().encode(json);
  const body = LENGTH_BYTES + header.length;
  const packet = new Uint8Array(body + size);
  new DataView(packet.buffer).setUint32(0, header.length, true);
  packet.set(header, LENGTH_BYTES);
  for (const [bytes, offset] of arrays) packet.set(bytes, body + offset);
  return packet;
}

export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const json = new TextDecoder().decode(new Uint8Array(buffer, LENGTH_BYTES, length));
  return JSON.parse(json, (_, item) => {
    if (item?.$number) return Number(item.$number);
    if (!item?.$array) return item;
    return new ARRAY_TYPES[item.$array](buffer, LENGTH_BYTES + length + item.offset, item.length);
  });
}
