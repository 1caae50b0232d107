/** The map of cases. Users' words only ever go into the page as text. */

import L from "leaflet";
import "leaflet/dist/leaflet.css";
import { type Country, loadCountries } from "./country-borders";

type Place = [number, number];
type Disease = "lsd" | "fmd";

interface Setup {
  bounds: [] | [south: number, west: number, north: number, east: number];
  data: string;
  square: string;
  /** Whether the page shows one cluster. */
  cluster: boolean;
  tiles: string;
  credit: string;
}

interface Spot {
  row: number;
  column: number;
  disease: Disease;
  place: Place;
  states: Record<string, number>;
}

interface Data {
  spots: Spot[];
  clusters: { id: number; place: Place; km: number; text: string }[];
  zones: { centres: [Disease, number, number][]; note: string };
}

const COLOURS = { lsd: "#c2410c", fmd: "#1d4ed8" };
const byId = (id: string) => document.getElementById(id) as HTMLElement;
const setup: Setup = JSON.parse(byId("map-setup").textContent);
const choices = byId("layers") as HTMLFormElement;
const choice = (name: string) => choices.elements.namedItem(name) as HTMLInputElement;
const radius = (name: string) => Math.min(200, Math.max(0, choice(name).valueAsNumber || 0));

const map = L.map("map", { minZoom: 1, maxZoom: 16 });
const [land, zones, clusters, spots] = [150, 350, 410, 420].map((zIndex) => {
  const pane = `level-${zIndex}`;
  map.createPane(pane).style.zIndex = String(zIndex);
  return { pane, group: L.layerGroup().addTo(map) };
}) as [Level, Level, Level, Level];
type Level = { pane: string; group: L.LayerGroup };
let asking: AbortController | undefined;
/** The key of the marker that has the focus or an open popup. Each move redraws the markers. */
let activeMarker: string | undefined;

function element(tag: string, ...contents: (string | Node)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...contents);
  return made;
}

const link = (href: string, text: string) => Object.assign(element("a", text), { href });

async function ask<T>(path: string, query: URLSearchParams, signal?: AbortSignal): Promise<T> {
  const response = await fetch(`${path}?${query}`, { signal, redirect: "error" });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

/** The page's filters, with the part of the world that is in view. */
function inView(): URLSearchParams {
  const query = new URLSearchParams(location.search);
  const box = map.getBounds().pad(0.1);
  const sides = {
    south: box.getSouth(),
    north: box.getNorth(),
    west: box.getWest(),
    east: box.getEast(),
  };
  for (const [side, degrees] of Object.entries(sides)) {
    const limit = side === "south" || side === "north" ? 90 : 180;
    query.set(side, String(Math.max(-limit, Math.min(limit, degrees))));
  }
  query.set("zoom", String(Math.round(map.getZoom())));
  return query;
}

async function refresh(): Promise<void> {
  asking?.abort();
  asking = new AbortController();
  const { signal } = asking;
  const query = inView();
  const radii = [...choices.querySelectorAll<HTMLInputElement>("[type=number]")];
  const reach = choice("zones").checked ? Math.max(...radii.map(({ name }) => radius(name))) : 0;
  query.set("reach", String(reach));
  try {
    const data = await ask<Data>(setup.data, query, signal);
    const hadFocus = document.activeElement?.matches("[data-marker]");
    drawZones(data.zones.centres);
    drawClusters(data.clusters);
    spots.group.clearLayers();
    for (const spot of data.spots.sort((a, b) => total(b) - total(a))) drawSpot(spot, query);
    if (hadFocus) focusMarker();
    byId("map-note").textContent = data.spots.length ? data.zones.note : "No cases in this view.";
  } catch {
    if (signal.aborted) return;
    byId("map-note").textContent = "The cases could not be loaded. Reload the page.";
  }
}

/** Lets the mouse and the keyboard open a marker's popup. */
function makeButton(marker: L.Path, key: string, label: string, open: () => void): void {
  const shape = marker.getElement() as SVGElement;
  Object.assign(shape, { tabIndex: 0, role: "button", ariaLabel: label });
  shape.dataset.marker = key;
  shape.addEventListener("focus", () => {
    activeMarker = key;
  });
  shape.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  });
}

function focusMarker(): void {
  const marker = document.querySelector<SVGElement>(`[data-marker="${activeMarker}"]`);
  (marker ?? map.getContainer()).focus({ preventScroll: true });
}

/** It takes the focus, and Escape gives that back to its marker. */
function openPopup(place: L.LatLngExpression, ...contents: Node[]): L.Popup {
  const content = Object.assign(element("div", ...contents), { tabIndex: -1 });
  const popup = L.popup(L.latLng(place), { content, minWidth: 180, maxHeight: 260 }).openOn(map);
  popup.getElement()?.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    popup.close();
    focusMarker();
  });
  content.focus({ preventScroll: true });
  return popup;
}

const total = (spot: Spot) => Object.values(spot.states).reduce((sum, count) => sum + count, 0);

/** Unreviewed findings are a dashed ring, around a disc for the cases that vets have reviewed. */
function drawSpot(spot: Spot, query: URLSearchParams): void {
  const { unreviewed = 0, suspected = 0 } = spot.states;
  const reviewed = total(spot) - unreviewed;
  const size = (count: number) => Math.min(17, 6 + 1.3 * Math.log2(count));
  const color = COLOURS[spot.disease];
  const looks: L.CircleMarkerOptions[] = [];
  if (unreviewed) {
    const radius = size(total(spot)) + (reviewed ? 4 : 0);
    looks.push({ radius, color, dashArray: "3 3", fillOpacity: 0, className: "spot unreviewed" });
  }
  if (reviewed) {
    const look = { radius: size(reviewed), fillColor: color, weight: 1.5 };
    looks.push(
      reviewed > suspected
        ? { ...look, color: "#fff", fillOpacity: 0.9, className: "spot confirmed" }
        : { ...look, color, fillOpacity: 0.3, className: "spot suspected" },
    );
  }
  const open = () => listCases(spot, query);
  const [outermost] = looks.map((look) =>
    L.circleMarker(spot.place, { weight: 2, ...look, pane: spots.pane, bubblingMouseEvents: false })
      .on("click", open)
      .addTo(spots.group),
  );
  if (outermost && map.getBounds().contains(spot.place)) {
    makeButton(outermost, `${spot.disease}-${spot.row}-${spot.column}`, summary(spot), open);
  }
}

function summary(spot: Spot): string {
  const counts = Object.entries(spot.states).map(([state, count]) => `${count} ${state}`);
  return `${spot.disease.toUpperCase()}: ${counts.join(", ")}`;
}

function listCases(spot: Spot, view: URLSearchParams): void {
  const query = new URLSearchParams(view);
  for (const name of ["row", "column", "disease"] as const) query.set(name, String(spot[name]));
  const [list, failure] = [element("ul"), element("small")];
  const more = Object.assign(element("button", "Show more"), { className: "link", hidden: true });
  const popup = openPopup(spot.place, element("strong", summary(spot)), list, failure, more);
  type Listed = { farm: string; state: string; day: string | null; url: string };

  async function loadMore(): Promise<void> {
    const offset = list.childElementCount;
    query.set("offset", String(offset));
    try {
      const { cases } = await ask<{ cases: Listed[] }>(setup.square, query);
      if (list.childElementCount > offset) return; // A second click got there first.
      for (const { farm, state, day, url } of cases) {
        const detail = element("small", `${state}, ${day ?? "no date"}`);
        list.append(element("li", link(url, farm || "No name"), detail));
      }
      failure.textContent = "";
      more.hidden = !cases.length || list.childElementCount >= total(spot);
    } catch {
      failure.textContent = "The farms could not be loaded.";
      more.hidden = false;
    }
    popup.update(); // Which puts the content back into the page, and so drops the focus.
    (list.children[offset]?.querySelector("a") ?? more).focus();
  }
  more.addEventListener("click", loadMore);
  void loadMore();
}

/** The pane is see-through and the circles are not, so that overlapping zones read as one. */
function drawZones(centres: Data["zones"]["centres"]): void {
  zones.group.clearLayers();
  for (const kind of ["surveillance", "protection"]) {
    for (const [disease, ...place] of centres) {
      const metres = 1000 * radius(`${disease}-${kind}`);
      const look = { className: `zone ${disease} ${kind}`, stroke: false, interactive: false };
      if (metres) L.circle(place, { radius: metres, pane: zones.pane, ...look }).addTo(zones.group);
    }
  }
}

function drawClusters(found: Data["clusters"]): void {
  clusters.group.clearLayers();
  for (const { id, place, km, text } of choice("clusters").checked ? found : []) {
    const look = { color: "#10151c", weight: 1.5, fill: false, className: "cluster" };
    const open = (at: L.LatLngExpression) =>
      openPopup(at, link(`?cluster=${id}`, `Cluster ${id}`), element("small", text));
    const circle = L.circle(place, { radius: 1000 * (km + 1), pane: clusters.pane, ...look })
      .on("click", (event) => open(event.latlng))
      .addTo(clusters.group);
    if (map.getBounds().contains(place)) {
      makeButton(circle, `cluster-${id}`, `Cluster ${id}: ${text}`, () => open(place));
    }
  }
}

function drawLand(countries: Country[]): void {
  const renderer = L.canvas({ pane: land.pane, padding: 0.5 });
  const look = { color: "#a9b2be", weight: 1, fillColor: "#faf9f5", fillOpacity: 1 };
  const names = countries.map(({ name, rings }) => {
    L.polygon(rings, { renderer, interactive: false, ...look }).addTo(land.group);
    const mainland = rings.reduce((a, b) => (b.length > a.length ? b : a));
    const icon = L.divIcon({ html: element("span", name), className: "country", iconSize: [0, 0] });
    const centre = L.PolyUtil.polygonCenter(mainland, L.CRS.EPSG3857);
    const options = { icon, pane: land.pane, interactive: false, keyboard: false };
    return { name, box: L.latLngBounds(mainland), label: L.marker(centre, options) };
  });
  const showNames = () => {
    for (const { name, box, label } of names) {
      const pixels = map.project(box.getNorthEast()).x - map.project(box.getSouthWest()).x;
      if (pixels > 30 + 8 * name.length) land.group.addLayer(label);
      else land.group.removeLayer(label);
    }
  };
  map.on("zoomend", showNames);
  showNames();
}

/** A protection zone lies inside its surveillance zone, so one radius moves the other. */
function nestZones({ target }: Event): void {
  const [disease, kind] = (target as HTMLInputElement).name.split("-");
  if (!kind) return;
  const [inner, outer] = [`${disease}-protection`, `${disease}-surveillance`];
  if (radius(outer) === 0 || radius(inner) <= radius(outer)) return; // 0 hides a zone.
  if (kind === "protection") choice(outer).valueAsNumber = radius(inner);
  else choice(inner).valueAsNumber = radius(outer);
  void refresh();
}

function showAllCases(): void {
  if (!setup.bounds.length) return void map.setView([15, 30], 2);
  const [south, west, north, east] = setup.bounds;
  // From zoom 8 a case's zones are in view. A cluster is opened to tell its farms apart.
  const maxZoom = setup.cluster ? 14 : 8;
  map.fitBounds(L.latLngBounds([south, west], [north, east]), { maxZoom, padding: [30, 30] });
}

/** The address holds the view, so that it outlasts Filter, Clear, Back and a reload. */
function saveView(): void {
  const { lat, lng } = map.getCenter();
  const hash = `#${lat.toFixed(5)},${lng.toFixed(5)},${map.getZoom()}`;
  history.replaceState(null, "", hash);
  for (const anchor of document.querySelectorAll<HTMLAnchorElement>(".filters a, a[rel]")) {
    anchor.hash = hash;
  }
}

function restoreView(): boolean {
  const [latitude, longitude, zoom = 10] = location.hash.slice(1).split(",").map(Number.parseFloat);
  if (![latitude, longitude, zoom].every(Number.isFinite)) return false;
  map.setView([latitude, longitude] as Place, zoom);
  return true;
}

if (restoreView()) saveView();
else showAllCases();
map.getPane(zones.pane)?.classList.add("zones");
map.attributionControl.setPrefix("Leaflet");
map.attributionControl.addAttribution("Natural Earth. Borders imply no opinion.");
L.control.scale({ imperial: false, position: "topright" }).addTo(map);
if (setup.tiles) {
  const attribution = element("span", setup.credit).innerHTML;
  L.tileLayer(setup.tiles, { attribution, referrerPolicy: "origin" }).addTo(map);
}
map.on("moveend", refresh).on("moveend", saveView);
byId("show-all").addEventListener("click", showAllCases);
// A link that skips ahead puts something else in the view's place.
addEventListener("hashchange", () => restoreView() || saveView());
choices.addEventListener("submit", (event) => event.preventDefault());
choices.addEventListener("input", refresh);
choices.addEventListener("change", nestZones);
void refresh();
void loadCountries().then(drawLand);
