/** A result in words, colour and icon. Nothing here is green, and nothing is a tick. */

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

type Look = [tone: string, icon: LucideIcon];

const LOOKS: Record<Outcome, Look> = {
  ...byDisease<Look>(() => ["urgent", OctagonAlert]),
  "call-vet": ["urgent", PhoneCall],
  "other-condition": ["concern", TriangleAlert],
  unsure: ["doubt", CircleQuestionMark],
  incomplete: ["doubt", CircleDashed],
  retake: ["doubt", RotateCcw],
  "not-cattle": ["neutral", CameraOff],
  "no-signs": ["calm", Eye],
};

export function Verdict(props: { outcome: Outcome; title: string; lines: string[] }) {
  const [tone, Icon] = LOOKS[props.outcome];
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

export function Badge({ outcome }: { outcome: Outcome }) {
  const [tone, Icon] = LOOKS[outcome];
  return (
    <span class={`badge ${tone}`}>
      <Icon />
    </span>
  );
}
