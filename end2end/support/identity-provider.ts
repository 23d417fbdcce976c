// A real OpenID Connect provider on loopback, whose people, keys and faults a test controls.

import { createPrivateKey, generateKeyPairSync, type JsonWebKey, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo } from "node:net";
import Provider, { type KoaContextWithOIDC } from "oidc-provider";

const CLIENT_SECRET = "the secret of the test client";
const HOUR = 3600;

export interface Person {
  name: string;
  groups: string[];
}

function newKey(): JsonWebKey & { kid: string } {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: randomUUID() };
}

export class IdentityProvider {
  /** By subject. */
  readonly people = new Map<string, Person>();
  /** Claims that are written over those of each ID token, which is then signed again. */
  forgedClaims: Record<string, unknown> = {};
  /** Whether ID tokens are signed by a key that the provider does not publish. */
  signsWithUnknownKey = false;
  /** The server to which callbacks go instead, as a load balancer might send them. */
  divertTo: string | undefined;
  /** The last URLs that a browser came by and was sent back to. */
  readonly last = { authorization: "", callback: "" };
  readonly refreshTokens: string[] = [];

  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error: unknown) => response.writeHead(500).end(String(error)));
  });
  #port = 0;
  #key = newKey();
  #provider: Provider | undefined;

  /** `consoles` are the addresses at which browsers reach Roost. */
  constructor(readonly consoles: string[]) {}

  get issuer(): string {
    return `http://127.0.0.1:${this.#port}`;
  }

  /** The flags by which a server uses this provider. */
  flags(...roles: string[]): string[] {
    const client = ["--oidc-issuer", this.issuer, "--oidc-client-secret", CLIENT_SECRET, "--oidc-consent"];
    return [...client, ...roles.flatMap((role) => ["--oidc-role", role])];
  }

  async start(): Promise<void> {
    await once(this.#server.listen(this.#port, "127.0.0.1"), "listening");
    this.#port = (this.#server.address() as AddressInfo).port;
    this.#provider ??= this.#build();
  }

  async stop(): Promise<void> {
    if (!this.#server.listening) return;
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  /** Publishes a new signing key in place of the old one. */
  rotateKey(): void {
    this.#key = newKey();
    this.#provider = this.#build();
  }

  #build(): Provider {
    const provider = new Provider(this.issuer, {
      clients: [
        {
          client_id: "roost",
          client_secret: CLIENT_SECRET,
          grant_types: ["authorization_code", "refresh_token"],
          redirect_uris: this.consoles.map((url) => `${url}/sign-in/callback`),
        },
      ],
      jwks: { keys: [this.#key] },
      cookies: { keys: ["the key of the test cookies"] },
      claims: { openid: ["sub"], profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
      // Its own pages fetch a font from another host.
      features: { devInteractions: { enabled: false } },
      renderError: (context, out) => void (context.body = JSON.stringify(out)),
      pkce: { required: () => true },
      rotateRefreshToken: true,
      ttl: { AccessToken: HOUR, Grant: HOUR, IdToken: HOUR, Interaction: HOUR, RefreshToken: HOUR, Session: HOUR },
      findAccount: (_, sub) => {
        const person = this.people.get(sub);
        return person && { accountId: sub, claims: () => ({ sub, preferred_username: person.name, groups: person.groups }) };
      },
    });
    provider.use(async (context, next) => {
      await next();
      this.#meddle(context as KoaContextWithOIDC);
    });
    return provider;
  }

  #meddle(context: KoaContextWithOIDC): void {
    if (context.path === "/auth") this.last.authorization = context.href;
    const location = context.res.getHeader("location");
    if (typeof location === "string" && location.includes("/sign-in/callback")) {
      const { origin, pathname, search } = new URL(location);
      this.last.callback = (this.divertTo ?? origin) + pathname + search;
      context.set("location", this.last.callback);
    }
    if (context.path !== "/token") return;
    const tokens = context.body as { id_token?: string; refresh_token?: string };
    if (tokens.refresh_token) this.refreshTokens.push(tokens.refresh_token);
    if (tokens.id_token && (this.signsWithUnknownKey || Object.keys(this.forgedClaims).length > 0)) {
      tokens.id_token = this.#forge(tokens.id_token);
    }
  }

  #forge(token: string): string {
    const [header = "", payload = ""] = token.split(".");
    const claims = { ...(JSON.parse(Buffer.from(payload, "base64url").toString()) as object), ...this.forgedClaims };
    const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
    const key = createPrivateKey({ key: this.signsWithUnknownKey ? newKey() : this.#key, format: "jwk" });
    return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
  }

  /** Its sign-in page has a link for each person, and asks for no password. */
  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const provider = this.#provider;
    const { pathname, searchParams } = new URL(request.url ?? "/", this.issuer);
    if (!provider || pathname === "/favicon.ico") return void response.writeHead(204).end();
    if (!pathname.startsWith("/interaction/")) return provider.callback()(request, response);

    const { params } = await provider.interactionDetails(request, response);
    const accountId = searchParams.get("as");
    if (accountId === null) {
      const links = [...this.people.keys()].map((subject) => `<p><a href="?as=${subject}">${subject}</a></p>`);
      return void response.writeHead(200, { "content-type": "text/html" }).end(`<!doctype html>${links.join("")}`);
    }
    const grant = new provider.Grant({ accountId, clientId: "roost" });
    grant.addOIDCScope(String(params.scope));
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  }
}
