/** The phone's side of the hub protocol. The hub is always on the app's own origin. */

import type { Membership, Receipt, Report } from "./report";

/** Long enough for a 300 KB photo at 20 kbit/s. */
const PHOTO_TIMEOUT_MS = 150_000;
const TEXT_TIMEOUT_MS = 45_000;
const REFUSALS = [400, 409, 410, 413, 415, 422];

export type Failure =
  /** Trying again would get the same answer. */
  | { failure: "refused"; reason: string }
  /** `absent`: something answered, but not as a hub does. */
  | { failure: "unreachable" | "absent" | "revoked" };

export class Hub {
  private readonly api: URL;

  constructor(
    app: URL,
    private readonly member: Partial<Membership>,
  ) {
    this.api = new URL("../api/v1/", app);
  }

  join(invitation: string) {
    return this.call("POST", "phones", { invitation }, isWelcome);
  }

  sendText(report: Report) {
    return this.call("PUT", `reports/${report.id}`, report, receiptFor(report.id));
  }

  sendPhoto(report: string, photo: string, jpeg: ArrayBuffer) {
    return this.call("PUT", `reports/${report}/photos/${photo}`, jpeg, receiptFor(report));
  }

  receipts() {
    return this.call("GET", "receipts", undefined, isReceipts);
  }

  private async call<T>(
    method: string,
    path: string,
    body: object | undefined,
    expected: (answer: unknown) => answer is T,
  ): Promise<T | Failure> {
    const photo = body instanceof ArrayBuffer;
    const { token, model = "" } = this.member;
    let response: Response;
    let text: string;
    try {
      response = await fetch(new URL(path, this.api), {
        method,
        body: photo ? body : JSON.stringify(body),
        headers: {
          "Herdlens-Model": encodeURIComponent(model),
          ...(body && { "Content-Type": photo ? "image/jpeg" : "application/json" }),
          ...(token && { Authorization: `Bearer ${token}` }),
        },
        cache: "no-store",
        redirect: "error",
        signal: AbortSignal.timeout(photo ? PHOTO_TIMEOUT_MS : TEXT_TIMEOUT_MS),
      });
      text = await response.text();
    } catch {
      return { failure: "unreachable" };
    }
    const answer = parsed(text);
    // A Wi-Fi login page also says 200, so only a well-formed answer counts as one.
    if (response.ok) return expected(answer) ? answer : { failure: "absent" };
    const { detail } = fields(answer);
    if (typeof detail === "string") {
      if (response.status === 401) return { failure: "revoked" };
      if (REFUSALS.includes(response.status))
        return { failure: "refused", reason: detail.slice(0, 500) };
    }
    if (response.status === 413) return { failure: "refused", reason: "HTTP 413" }; // A proxy's limit.
    const absent = typeof detail !== "string" && [403, 404, 405, 501].includes(response.status);
    return { failure: absent ? "absent" : "unreachable" };
  }
}

export const failed = (answer: object): answer is Failure => "failure" in answer;

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

const fields = (value: unknown) => Object(value) as Record<string, unknown>;

function isWelcome(answer: unknown): answer is { token: string; team: string } {
  const { token, team } = fields(answer);
  return typeof token === "string" && typeof team === "string";
}

function isReceipt(answer: unknown): answer is Receipt {
  const { id, missing_photos, verdict } = fields(answer);
  const { status, message } = fields(verdict);
  const isVerdict = typeof status === "string" && typeof message === "string";
  return typeof id === "string" && Array.isArray(missing_photos) && (verdict === null || isVerdict);
}

const receiptFor =
  (report: string) =>
  (answer: unknown): answer is Receipt =>
    isReceipt(answer) && answer.id === report;

function isReceipts(answer: unknown): answer is { receipts: Receipt[] } {
  const { receipts } = fields(answer);
  return Array.isArray(receipts) && receipts.every(isReceipt);
}
