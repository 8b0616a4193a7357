// Calls the server's RPCs in protobuf JSON, where a 64-bit number is a string and bytes are base64.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0 if no reply came
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

export async function call(method, request, signal) {
  const headers = { "Content-Type": "application/json" };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  let reply, text;
  try {
    reply = await fetch(`api/${method}`, { method: "POST", headers, body: JSON.stringify(request), signal });
    text = await reply.text();
  } catch {
    throw new ApiError(0, "the server did not answer");
  }
  if (!reply.ok) throw new ApiError(reply.status, text.trim());
  return JSON.parse(text);
}

export function unpack(base64, Type) {
  return new Type(Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer);
}

/** A Label message as text, or null if it is unset. */
export const readLabel = (label) => label?.text ?? label?.number ?? null;
