/** Buttons, fields and notices. */

import { Info, type LucideIcon, Trash2, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useState } from "preact/hooks";
import { t } from "../shell/language";

type Look = "primary" | "plain" | "quiet" | "danger";

interface ButtonProps {
  icon?: LucideIcon;
  look?: Look;
  children: ComponentChildren;
}

export function Link({
  href,
  icon: Icon,
  look = "plain",
  children,
}: ButtonProps & { href: string }) {
  return (
    <a class={`button ${look}`} href={href}>
      {Icon && <Icon />}
      {children}
    </a>
  );
}

/** It ignores taps while its work runs, and says so if the work fails. Without work it submits. */
export function Button(props: ButtonProps & { onClick?: () => unknown; failure?: string }) {
  const { onClick, icon: Icon, look = "plain", failure = t("problem.failed"), children } = props;
  const [state, setState] = useState<"idle" | "busy" | "failed">("idle");
  const work = async () => {
    if (!onClick || state === "busy") return;
    setState("busy");
    try {
      await onClick();
      setState("idle");
    } catch (error) {
      console.warn(error);
      setState("failed");
    }
  };
  return (
    <>
      {state === "failed" && <Notice warning>{failure}</Notice>}
      <button
        type={onClick ? "button" : "submit"}
        class={`button ${look}`}
        aria-busy={state === "busy"}
        onClick={work}
      >
        {Icon && <Icon />}
        {children}
      </button>
    </>
  );
}

export function Delete(props: { label: string; question: string; onConfirm: () => unknown }) {
  const [asking, setAsking] = useState(false);
  if (!asking) {
    return (
      <Button icon={Trash2} look="quiet" onClick={() => setAsking(true)}>
        {props.label}
      </Button>
    );
  }
  return (
    <div class="card" role="alert">
      <p class="strong">{props.question}</p>
      <div class="pair">
        <Button look="danger" onClick={props.onConfirm}>
          {t("action.delete")}
        </Button>
        <Button onClick={() => setAsking(false)}>{t("action.keep")}</Button>
      </div>
    </div>
  );
}

export function Notice({ warning, children }: { warning?: boolean; children: ComponentChildren }) {
  return (
    <div class={warning ? "notice warning" : "notice"} role={warning ? "alert" : "status"}>
      {warning ? <TriangleAlert /> : <Info />}
      <div class="stack">{children}</div>
    </div>
  );
}

export function Labelled({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <Labelled label={label}>
      <input dir="auto" maxLength={100} autocomplete="off" {...input} />
    </Labelled>
  );
}

export function Tick(props: { label: string; checked: boolean; onChange: () => unknown }) {
  const { label, ...input } = props;
  return (
    <label class="tick">
      <input type="checkbox" {...input} />
      <span>{label}</span>
    </label>
  );
}

export function Progress({ label, share }: { label: string; share: number }) {
  return (
    <label class="progress">
      <span>
        {label} <bdi>{Math.floor(share * 100)}%</bdi>
      </span>
      <progress value={share} />
    </label>
  );
}

/** Rows of a name and its value. Rows with no value are left out. */
export function Facts({ rows }: { rows: [string, string | number | null | undefined][] }) {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value !== "" && value != null)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <bdi>{value}</bdi>
            </dd>
          </div>
        ))}
    </dl>
  );
}

/** A submit handler that gets the form's fields as trimmed text. */
export function submitted(handle: (field: (name: string) => string) => unknown) {
  return (event: Event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    handle((name) => String(data.get(name) ?? "").trim());
  };
}
