// Written by scripts/generate-api-types from the hub's OpenAPI schema. Do not edit.

export type Herd = {
  total?: number | null;
  sick?: number | null;
  dead?: number | null;
};

export type Joining = {
  invitation: string;
};

export type NamedCondition = {
  name: string;
  advice: string;
};

export type Place = {
  latitude: number;
  longitude: number;
  accuracy_m?: number | null;
  source?: "check" | "reporter" | null;
};

export type Problem = {
  detail: string;
};

export type Receipt = {
  id: string;
  missing_photos: Array<string>;
  verdict: Verdict | null;
};

export type Receipts = {
  receipts: Array<Receipt>;
};

export type SentPhoto = {
  id: string;
  bytes: number;
  source: "camera" | "gallery";
  step?: "skin" | "mouth" | "foot" | null;
  finding: "lsd" | "fmd" | "other-condition" | "no-signs" | "not-cattle" | "unsure" | "retake";
  confidence?: number | null;
  probabilities?: Partial<Record<"lsd" | "fmd" | "other-condition" | "no-signs" | "not-cattle", number | null>>;
  body_part?: string | null;
  reason?: string | null;
  model: string;
};

export type SentReport = {
  id: string;
  version: 1;
  kind: "quick" | "animal";
  result: "lsd" | "fmd" | "other-condition" | "no-signs" | "not-cattle" | "unsure" | "retake" | "call-vet" | "incomplete";
  incomplete?: boolean;
  symptoms?: Partial<Record<"fever" | "drooling" | "lameness" | "milk_drop" | "others_sick", "yes" | "no" | "unknown">>;
  observed_at: string;
  time_source: "check" | "reporter";
  place?: Place | null;
  farm?: string | null;
  callback_number?: string | null;
  ear_tag?: string | null;
  species?: "cattle" | "buffalo" | "other" | null;
  breed?: string | null;
  age_months?: number | null;
  vaccination?: Partial<Record<"lsd" | "fmd", Vaccination>>;
  herd?: Herd;
  notes?: string | null;
  language?: string;
  photos?: Array<SentPhoto>;
};

export type Vaccination = {
  status: "yes" | "no" | "unknown";
  date?: string | null;
};

export type Verdict = {
  status: "suspected" | "vet-confirmed" | "lab-confirmed" | "rejected";
  disease: "lsd" | "fmd" | null;
  message: string;
  condition?: NamedCondition | null;
};

export type Welcome = {
  token: string;
  team: string;
};
