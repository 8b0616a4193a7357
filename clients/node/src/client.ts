import type * as grpc from "nice-grpc";
import { type Labels, packLabels, packVectors, shown, type Vectors } from "./codec.js";
import { type ClientOptions, connect } from "./connection.js";
import { checkKeys, refuse } from "./errors.js";
import * as v1 from "./generated/index.voronoid.v1.js";
import { type CallOptions, Model, type Services } from "./model.js";

type Loose<T> = T extends bigint ? number | bigint : T extends (infer Entry)[] ? readonly Loose<Entry>[] : T;

/** The settings of docs/settings.md, in camel case. */
export type Settings = { [Name in keyof Omit<v1.Settings, "kind">]?: Loose<v1.Settings[Name]> } & {
  /** A codebook to start from, one row a neuron. */
  weights?: Vectors;
  weightLabels?: Labels;
};

const SETTING_NAMES = Object.keys(v1.Settings.create()).filter((name) => name !== "kind");

/** Protobuf converts what it can, so a setting has the right type only if it comes back as it went in. */
function checkSetting(name: string, value: unknown): void {
  try {
    const back = v1.Settings.decode(v1.Settings.encode(v1.Settings.fromPartial({ [name]: value })).finish());
    if (String(back[name as keyof v1.Settings]) === String(value)) return;
  } catch {}
  refuse(`the setting ${name} cannot be ${shown(value)}`);
}

/** It connects on first use. */
export class Client {
  readonly #channel: grpc.Channel;
  readonly #factory: grpc.ClientFactory;
  readonly #services: Services;

  constructor(address: string, options: ClientOptions = {}) {
    [this.#channel, this.#factory] = connect(address, options);
    this.#services = {
      models: this.service(v1.ModelServiceDefinition),
      vectors: this.service(v1.VectorServiceDefinition),
      monitoring: this.service(v1.MonitoringServiceDefinition),
    };
  }

  async create(
    name: string,
    kind: "kohonen" | "som" | "lvq",
    settings: Settings,
    { signal }: CallOptions = {},
  ): Promise<Model> {
    checkKeys("the settings", settings, [...SETTING_NAMES, "weights", "weightLabels"]);
    const { weights, weightLabels, ...plain } = settings;
    for (const [setting, value] of Object.entries(plain)) if (value !== undefined) checkSetting(setting, value);
    const codebook = weights && packVectors(weights, "weights");
    if (weightLabels && !codebook) refuse("weightLabels needs weights");
    await this.#services.models.createModel(
      {
        name,
        settings: { ...(plain as Partial<v1.Settings>), kind },
        weights: codebook,
        weightLabels: weightLabels && packLabels(weightLabels, codebook!.rows, "weightLabels"),
      },
      { signal },
    );
    return this.model(name);
  }

  /** This makes no call, so a wrong name shows at the first use. */
  model(name: string): Model {
    return new Model(name, this.#services);
  }

  /** Every call of a service, as its .proto file has them: `client.service(v1.SnapshotServiceDefinition)`. */
  service<Service extends grpc.CompatServiceDefinition>(definition: Service): grpc.Client<Service> {
    return this.#factory.create(definition, this.#channel);
  }

  /** Calls that have left run to their end, and all others fail. */
  close(): void {
    this.#channel.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
