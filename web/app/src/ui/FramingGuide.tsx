/** Drawings of what to put in the camera's frame. */

import type { Part } from "../checks/check";

const DRAWINGS = {
  skin: (
    <>
      <path class="shade" d="M108 118l5 48h12l3-46zM190 116l8 22-3 28h12l5-30-4-24z" />
      <path class="line" d="M231 58q14 10 11 54" />
      <path class="dark" d="M242 108q7 12 0 22-7-10 0-22z" />
      <path
        class="coat"
        d="M74 50q16 2 26-3 10-12 22-3 8 6 22 7 34 2 62-3 24-2 27 18 2 22-3 42-2 12 3 28l-2 32h-13l-1-28q-10-10-14-22-34 16-78 6l-12-2-4 18-1 28H95l-2-30-2-20q-14-10-19-34z"
      />
      <path class="line" d="M95 160h13M218 160h13M120 72q6 20-2 38M203 72q-6 20 0 40" />
      <path class="horn" d="M62 48q-9-9-3-22 2 12 12 18z" />
      <path class="coat" d="M78 52q-8-12-22-4-8 8-12 20l-9 16q-3 12 10 13 10 0 18-8 16-6 18-20" />
      <path class="coat" d="M73 54q12-7 22 2-10 9-22 4z" />
      <path class="skin" d="M37 80q12 1 14 16-20 4-16-12z" />
      <circle class="dark" cx="58" cy="64" r="1.500" />
    </>
  ),
  mouth: (
    <>
      <path class="horn" d="M108 28q-14-6-12-24 6 12 22 14zM172 28q14-6 12-24-6 12-22 14z" />
      <path class="shade" d="M98 36q-26-14-46 2 18 22 46 14zM182 36q26-14 46 2-18 22-46 14z" />
      <path class="coat" d="M140 16q-44 0-46 36 2 30 8 58h76q6-28 8-58-2-36-46-36z" />
      <circle class="dark" cx="110" cy="58" r="3.5" />
      <circle class="dark" cx="170" cy="58" r="3.5" />
      <path class="tongue" d="M102 146q8 30 38 30t38-30z" />
      <path
        class="skin"
        d="M140 90q-42 0-52 26-8 26 12 37 16 7 40 7t40-7q20-11 12-37-10-26-52-26z"
      />
      <path class="dark" d="M106 114q14-2 14 14-16 4-14-14zM174 114q-14-2-14 14 16 4 14-14z" />
    </>
  ),
  foot: (
    <>
      <path class="line" d="M62 168h156" />
      <path class="shade" d="M114 70q-14 8-10 24l12-4zM166 70q14 8 10 24l-12-4z" />
      <path
        class="coat"
        d="M118 22q2 26-4 44-5 14 0 28 0 10-8 24h68q-8-14-8-24 5-14 0-28-6-18-4-44"
      />
      <path class="skin" d="M140 106q-9 10-5 26h10q4-16-5-26z" />
      <path
        class="hoof"
        d="M106 116q16-6 31 4-5 24-2 47-22 3-42-3 2-26 13-48zM174 116q-16-6-31 4 5 24 2 47 22 3 42-3-2-26-13-48z"
      />
    </>
  ),
};

/** The corners of a viewfinder. */
function frame(left: number, top: number, right: number, bottom: number): string {
  return (
    `M${left} ${top + 28}v-20q0-8 8-8h20M${right - 28} ${top}h20q8 0 8 8v20` +
    `M${right} ${bottom - 28}v20q0 8-8 8h-20M${left + 28} ${bottom}h-20q-8 0-8-8v-20`
  );
}

export function FramingGuide({ part }: { part: Part }) {
  return (
    <svg class="guide" viewBox="0 0 280 190" aria-hidden="true">
      {DRAWINGS[part]}
      <path
        class="frame"
        d={part === "mouth" ? frame(66, 78, 214, 184) : frame(12, 12, 268, 178)}
      />
    </svg>
  );
}
