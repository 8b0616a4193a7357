import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext } from "node:tls";
import * as grpc from "nice-grpc";
import { checkKeys, refuse, VoronoidError } from "./errors.js";

export interface ClientOptions {
  /** By default VORONOID_TOKEN; "" sends none. Without TLS it travels unencrypted. */
  token?: string;
  /** Use TLS, trusting the public authorities. `ca` or `cert` implies it. */
  tls?: boolean;
  /** The authorities to trust instead, as the contents of a PEM file. */
  ca?: string | Uint8Array;
  /** The caller's certificate chain, for mutual TLS, as the contents of a PEM file. */
  cert?: string | Uint8Array;
  /** Its unencrypted key, likewise. */
  key?: string | Uint8Array;
}

const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": -1, // the size of a reply follows from what was asked
  "grpc.keepalive_time_ms": 10_000, // so that a call on a server that vanished ends
  "grpc.keepalive_timeout_ms": 20_000,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.enable_http_proxy": 0, // a proxy set for the web should not be handed the vectors
  "grpc.service_config_disable_resolution": 1,
  "grpc.use_local_subchannel_pool": 1,
};

function credentials(host: string, { tls, ...files }: ClientOptions): grpc.ChannelCredentials {
  const [ca, cert, key] = [files.ca, files.cert, files.key].map((pem) =>
    pem === undefined ? undefined : Buffer.from(pem),
  );
  if (!tls && !ca && !cert && !key) return grpc.ChannelCredentials.createInsecure();
  if (!cert !== !key) refuse("cert and key go together");
  try {
    if (ca) new X509Certificate(ca); // TLS would take any bytes, and then trust no server
    createSecureContext({ cert, key });
  } catch (error) {
    refuse(`ca, cert and key must be the contents of PEM files, not their paths: ${(error as Error).message}`);
  }
  return grpc.ChannelCredentials.createSsl(ca, key, cert, {
    checkServerIdentity: (_, presented) => checkServerIdentity(host, presented),
  });
}

/** Adds the token to each call, and turns its status into our error. */
function middleware(address: string, token: string): grpc.ClientMiddleware {
  if (!/^[!-~]*$/.test(token)) refuse("the token has a space or a character outside printable ASCII within it");
  return async function* (call, options) {
    const metadata = grpc.Metadata(options.metadata);
    if (token) metadata.set("authorization", `Bearer ${token}`);
    try {
      return yield* call.next(call.request, { ...options, metadata });
    } catch (error) {
      if (options.signal?.aborted) throw options.signal.reason;
      if (!(error instanceof grpc.ClientError)) throw error;
      // A call that is cut off may end with either, depending on the moment.
      if (error.code === grpc.Status.UNAVAILABLE || error.code === grpc.Status.CANCELLED) {
        throw new VoronoidError("UNAVAILABLE", `the server at ${address} is unavailable: ${error.details}`);
      }
      throw new VoronoidError(grpc.Status[error.code] as keyof typeof grpc.Status, error.details);
    }
  };
}

export function connect(address: string, options: ClientOptions): [grpc.Channel, grpc.ClientFactory] {
  if (!/^[^/]+:\d+$/.test(address)) refuse("the address must be a host and a port, as in '127.0.0.1:50051'");
  checkKeys("the client's options", options, ["token", "tls", "ca", "cert", "key"]);
  const token = (options.token ?? process.env.VORONOID_TOKEN ?? "").trim();
  const factory = grpc.createClientFactory().use(middleware(address, token));
  const host = address.replace(/^\[?(.*?)\]?:\d+$/, "$1");
  // grpc-js would send an IP address as the TLS server name, which Node refuses. The certificate must still name `host`.
  const naming = isIP(host) ? { "grpc.ssl_target_name_override": "unnamed.invalid" } : {};
  return [grpc.createChannel(address, credentials(host, options), { ...CHANNEL_OPTIONS, ...naming }), factory];
}
