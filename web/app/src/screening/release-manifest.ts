/** `release.json`, which Python writes beside the app: the model, and how to read its outputs. */

import type { Disease, Finding } from "./findings";

export type Measure = Disease | "missed" | "false_alarms" | "no_answer";

export interface ModelRecord {
  id: string;
  description: string;
  input_size: number;
  classes: {
    name: string;
    finding: Finding;
    body_part: string | null;
    title?: string | null;
    advice?: string | null;
  }[];
  /** What each position means in the outputs `finding`, `probabilities` and `flaw`. */
  findings: Finding[];
  scored: Finding[];
  flaws: string[];
  diseases: Disease[];
  /** Stops of evidence, red, green, blue and opacity. */
  heatmap_scale: number[][];
  training_photos: number;
  accuracy: Partial<Record<Measure, { count: number; of: number }>>;
}

export type ExpectedOutputs = Record<string, number[]>;

export interface ReleaseManifest {
  version: string;
  model: ModelRecord;
  runtime_parts: string[];
  model_parts: string[];
  self_test: { parts: string[]; expected: ExpectedOutputs };
  /** A cascade without its expert, and its outputs for the self-test's picture. */
  first_network?: { parts: string[]; expected: ExpectedOutputs };
  /** Each part's hash. */
  integrity: Record<string, string>;
}
