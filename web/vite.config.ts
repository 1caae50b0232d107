import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Writes `licences.txt`: the given files, then the licence of each bundled library. */
function licences(...files: string[]): Plugin {
  const read = (file: string) => readFileSync(path(file), "utf8");
  type Locked = Record<string, { version: string; license?: string; dev?: boolean }>;
  const locked: Locked = JSON.parse(readFileSync(path("package-lock.json"), "utf8")).packages;
  const notices = Object.entries(locked)
    .filter(([folder, { dev }]) => folder && !dev && existsSync(path(folder)))
    .map(([folder, { version, license }]) => {
      const file = readdirSync(path(folder)).find((name) => /^licen[cs]e/i.test(name));
      const own = folder.includes("onnxruntime") ? "licences/onnxruntime.txt" : ""; // It ships none.
      const source = file ? `${folder}/${file}` : own;
      const text = source && read(source);
      return `${folder.split("node_modules/").at(-1)} ${version} (${license})\n\n${text}`;
    });
  return {
    name: "licences",
    generateBundle() {
      const source = [...files.map(read), ...notices].join("\n----\n");
      // The byte order mark makes browsers read it as UTF-8, whatever the host declares.
      this.emitFile({ type: "asset", fileName: "licences.txt", source: `\ufeff${source}` });
    },
  };
}

/** ONNX Runtime's only build reserves 4 GB even for one thread, which iPhones may refuse. */
function smallerMemory(): Plugin {
  return {
    name: "smaller-memory",
    transform(code, id) {
      if (!/onnxruntime-web.*\.mjs$/.test(id)) return null;
      if (!code.includes("maximum:65536")) this.error("the runtime's memory limit has moved");
      return code.replace("maximum:65536", "maximum:16384"); // Pages of 64 KiB.
    },
  };
}

/** WhiteNoise serves a file's `.gz` twin to browsers that take one. */
function gzipTwins(): Plugin {
  return {
    name: "gzip-twins",
    writeBundle({ dir }, bundle) {
      for (const name of Object.keys(bundle)) {
        writeFileSync(`${dir}/${name}.gz`, gzipSync(readFileSync(`${dir}/${name}`)));
      }
    },
  };
}

export default defineConfig(({ mode }) => {
  const outDir = path("../src/herdlens/hub/bundle");
  // Safari 16.4 is the first with the WebAssembly SIMD that the runtime needs.
  const target = ["chrome108", "firefox114", "safari16.4"];
  const resolve = { alias: { "#data": path("../src/herdlens/screening/data") } };
  if (mode === "hub") {
    // Fixed names, which the hub's templates refer to.
    const output = { entryFileNames: "[name].js", assetFileNames: "[name][extname]" };
    const rolldownOptions = { input: [path("hub/pages.ts"), path("hub/map.ts")], output };
    const assets = path("../src/herdlens/hub/assets");
    return {
      base: "./",
      publicDir: false,
      plugins: [licences(), gzipTwins()],
      build: { outDir: assets, target, emptyOutDir: true, cssCodeSplit: false, rolldownOptions },
    };
  }
  if (mode === "service-worker") {
    // One classic script with a fixed name, as every browser can register.
    const output = { format: "iife", entryFileNames: "sw.js" } as const;
    const rolldownOptions = { input: path("app/src/workers/service-worker.ts"), output };
    return {
      resolve,
      publicDir: false,
      build: { outDir, target, emptyOutDir: false, rolldownOptions },
    };
  }
  return {
    root: path("app"),
    base: "./",
    resolve,
    plugins: [
      licences(
        "../src/herdlens/screening/data/model-licence.txt",
        "licences/onnxruntime-third-party.txt",
      ),
    ],
    test: { setupFiles: "src/test-setup.ts" },
    worker: { format: "es", plugins: () => [smallerMemory()] },
    build: { outDir, target, emptyOutDir: true, assetsInlineLimit: 0, modulePreload: false },
  };
});
