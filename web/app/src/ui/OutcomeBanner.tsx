/** A result in words, colour and icon. No green or tick is used: no result means healthy. */

import {
  CameraOff,
  CircleDashed,
  CircleQuestionMark,
  Eye,
  type LucideIcon,
  OctagonAlert,
  PhoneCall,
  RotateCcw,
  TriangleAlert,
} from "lucide-preact";
import type { Outcome } from "../checks/check";
import { byDisease } from "../screening/findings";

type Appearance = [tone: string, icon: LucideIcon];

const APPEARANCES: Record<Outcome, Appearance> = {
  ...byDisease<Appearance>(() => ["urgent", OctagonAlert]),
  "call-vet": ["urgent", PhoneCall],
  "other-condition": ["concern", TriangleAlert],
  unsure: ["doubt", CircleQuestionMark],
  incomplete: ["doubt", CircleDashed],
  retake: ["doubt", RotateCcw],
  "not-cattle": ["neutral", CameraOff],
  "no-signs": ["calm", Eye],
};

export function OutcomeBanner(props: { outcome: Outcome; title: string; lines: string[] }) {
  const [tone, Icon] = APPEARANCES[props.outcome];
  return (
    <section class={`verdict ${tone}`} data-outcome={props.outcome}>
      <div>
        <Icon />
        <h1>{props.title}</h1>
      </div>
      {props.lines.map((line) => (
        <p key={line}>{line}</p>
      ))}
    </section>
  );
}

export function OutcomeBadge({ outcome }: { outcome: Outcome }) {
  const [tone, Icon] = APPEARANCES[outcome];
  return (
    <span class={`badge ${tone}`}>
      <Icon />
    </span>
  );
}
