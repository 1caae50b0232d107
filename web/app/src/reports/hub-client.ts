/** The HTTP client for the hub's API. The hub is always on the app's own origin. */

import type { Joining, Receipt, Receipts, Welcome } from "./api.generated";
import type { Membership, Report } from "./report";

/** Long enough for a 300 KB photo at 20 kbit/s. */
const PHOTO_TIMEOUT_MS = 150_000;
const TEXT_TIMEOUT_MS = 45_000;
const PERMANENT_ERROR_STATUSES = [400, 409, 410, 413, 415, 422];

export type HubFailure =
  /** Trying again would get the same answer. */
  | { failure: "refused"; reason: string }
  /** `absent`: something answered, but not as a hub does. */
  | { failure: "unreachable" | "absent" | "revoked" };

export class HubClient {
  private readonly api: URL;

  constructor(
    appUrl: URL,
    private readonly member: Partial<Membership>,
  ) {
    this.api = new URL("../api/v1/", appUrl);
  }

  join(invitation: string) {
    return this.request("POST", "phones", { invitation } satisfies Joining, isJoinResponse);
  }

  sendText(report: Report) {
    return this.request("PUT", `reports/${report.id}`, report, receiptFor(report.id));
  }

  sendPhoto(report: string, photo: string, jpeg: ArrayBuffer) {
    return this.request("PUT", `reports/${report}/photos/${photo}`, jpeg, receiptFor(report));
  }

  receipts() {
    return this.request("GET", "receipts", undefined, isReceipts);
  }

  private async request<T>(
    method: string,
    path: string,
    body: object | undefined,
    isValid: (data: unknown) => data is T,
  ): Promise<T | HubFailure> {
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
    const data = parseJson(text);
    // A Wi-Fi login page also says 200, so only a well-formed answer counts as one.
    if (response.ok) return isValid(data) ? data : { failure: "absent" };
    const { detail } = asRecord(data);
    if (typeof detail === "string") {
      if (response.status === 401) return { failure: "revoked" };
      if (PERMANENT_ERROR_STATUSES.includes(response.status))
        return { failure: "refused", reason: detail.slice(0, 500) };
    }
    if (response.status === 413) return { failure: "refused", reason: "HTTP 413" }; // A proxy's limit.
    const absent = typeof detail !== "string" && [403, 404, 405, 501].includes(response.status);
    return { failure: absent ? "absent" : "unreachable" };
  }
}

export const isFailure = (data: object): data is HubFailure => "failure" in data;

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

const asRecord = (value: unknown) => Object(value) as Record<string, unknown>;

function isJoinResponse(data: unknown): data is Welcome {
  const { token, team } = asRecord(data);
  return typeof token === "string" && typeof team === "string";
}

function isReceipt(data: unknown): data is Receipt {
  const { id, missing_photos, verdict } = asRecord(data);
  const { status, message } = asRecord(verdict);
  const isVerdict = typeof status === "string" && typeof message === "string";
  return typeof id === "string" && Array.isArray(missing_photos) && (verdict === null || isVerdict);
}

const receiptFor =
  (report: string) =>
  (data: unknown): data is Receipt =>
    isReceipt(data) && data.id === report;

function isReceipts(data: unknown): data is Receipts {
  const { receipts } = asRecord(data);
  return Array.isArray(receipts) && receipts.every(isReceipt);
}
