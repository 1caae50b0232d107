/** Buttons, fields and notices. */

import { Info, type LucideIcon, Trash2, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useState } from "preact/hooks";
import { t } from "../platform/i18n";

type ButtonVariant = "primary" | "plain" | "quiet" | "danger";

interface ButtonProps {
  icon?: LucideIcon;
  variant?: ButtonVariant;
  children: ComponentChildren;
}

export function LinkButton({
  href,
  icon: Icon,
  variant = "plain",
  children,
}: ButtonProps & { href: string }) {
  return (
    <a class={`button ${variant}`} href={href}>
      {Icon && <Icon />}
      {children}
    </a>
  );
}

/** Ignores taps while `onClick` runs, and shows a notice if it fails. Without one it submits. */
export function Button(props: ButtonProps & { onClick?: () => unknown; failure?: string }) {
  const { onClick, icon: Icon, variant = "plain", failure = t("problem.failed"), children } = props;
  const [state, setState] = useState<"idle" | "busy" | "failed">("idle");
  const handleClick = async () => {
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
        class={`button ${variant}`}
        aria-busy={state === "busy"}
        onClick={handleClick}
      >
        {Icon && <Icon />}
        {children}
      </button>
    </>
  );
}

export function DeleteButton(props: { label: string; question: string; onConfirm: () => unknown }) {
  const [confirming, setConfirming] = useState(false);
  if (!confirming) {
    return (
      <Button icon={Trash2} variant="quiet" onClick={() => setConfirming(true)}>
        {props.label}
      </Button>
    );
  }
  return (
    <div class="card" role="alert">
      <p class="strong">{props.question}</p>
      <div class="pair">
        <Button variant="danger" onClick={props.onConfirm}>
          {t("action.delete")}
        </Button>
        <Button onClick={() => setConfirming(false)}>{t("action.keep")}</Button>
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

export function LabelledControl({
  label,
  children,
}: {
  label: string;
  children: ComponentChildren;
}) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export function TextField({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <LabelledControl label={label}>
      <input dir="auto" maxLength={100} autocomplete="off" {...input} />
    </LabelledControl>
  );
}

export function Checkbox(props: { label: string; checked: boolean; onChange: () => unknown }) {
  const { label, ...input } = props;
  return (
    <label class="tick">
      <input type="checkbox" {...input} />
      <span>{label}</span>
    </label>
  );
}

export function Progress({ label, fraction }: { label: string; fraction: number }) {
  return (
    <label class="progress">
      <span>
        {label} <bdi>{Math.floor(fraction * 100)}%</bdi>
      </span>
      <progress value={fraction} />
    </label>
  );
}

/** Rows of a name and its value. Rows with no value are left out. */
export function DefinitionList({ rows }: { rows: [string, string | number | null | undefined][] }) {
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
export function onFormSubmit(handle: (field: (name: string) => string) => unknown) {
  return (event: Event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    handle((name) => String(data.get(name) ?? "").trim());
  };
}
