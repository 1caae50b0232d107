/** The map of cases. Users' words only ever go into the page as text. */

import L from "leaflet";
import "leaflet/dist/leaflet.css";
import { type Country, loadCountries } from "./outlines";

type Place = [number, number];
type Disease = "lsd" | "fmd";

interface Setup {
  bounds: [] | [south: number, west: number, north: number, east: number];
  data: string;
  square: string;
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
    drawZones(data.zones.centres);
    drawClusters(data.clusters);
    spots.group.clearLayers();
    for (const spot of data.spots.sort((a, b) => total(b) - total(a))) drawSpot(spot, query);
    byId("map-note").textContent = data.spots.length ? data.zones.note : "No cases in this view.";
  } catch {
    if (signal.aborted) return;
    byId("map-note").textContent = "The cases could not be loaded. Reload the page.";
  }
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
  for (const look of looks) {
    L.circleMarker(spot.place, { weight: 2, ...look, pane: spots.pane, bubblingMouseEvents: false })
      .on("click", () => describe(spot, query))
      .addTo(spots.group);
  }
}

async function describe(spot: Spot, view: URLSearchParams): Promise<void> {
  const query = new URLSearchParams(view);
  for (const name of ["row", "column", "disease"] as const) query.set(name, String(spot[name]));
  const counts = Object.entries(spot.states).map(([state, count]) => `${count} ${state}`);
  const list = element("ul");
  const title = element("strong", `${spot.disease.toUpperCase()}: ${counts.join(", ")}`);
  const popup = L.popup(spot.place, { content: element("div", title, list) }).openOn(map);
  type Listed = { farm: string; state: string; day: string | null; url: string };
  try {
    const { cases } = await ask<{ cases: Listed[] }>(setup.square, query);
    for (const { farm, state, day, url } of cases) {
      const detail = element("small", `${state}, ${day ?? "no date"}`);
      list.append(element("li", link(url, farm || "No name"), detail));
    }
    if (cases.length < total(spot)) list.append(element("li", "Zoom in for the others."));
  } catch {
    list.append(element("li", "The farms could not be loaded."));
  }
  popup.update();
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
    L.circle(place, { radius: 1000 * (km + 1), pane: clusters.pane, ...look })
      .bindPopup(element("div", link(`?cluster=${id}`, `Cluster ${id}`), element("small", text)))
      .addTo(clusters.group);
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

const asked = location.hash.slice(1).split(",").map(Number.parseFloat);
if (asked.length === 2 && asked.every(Number.isFinite)) {
  map.setView(asked as Place, 10);
} else if (setup.bounds.length) {
  const [south, west, north, east] = setup.bounds;
  map.fitBounds(L.latLngBounds([south, west], [north, east]), { maxZoom: 8, padding: [30, 30] });
} else {
  map.setView([15, 30], 2);
}
map.getPane(zones.pane)?.classList.add("zones");
map.attributionControl.setPrefix("Leaflet");
map.attributionControl.addAttribution("Natural Earth. Borders imply no opinion.");
L.control.scale({ imperial: false, position: "topright" }).addTo(map);
if (setup.tiles) {
  const attribution = element("span", setup.credit).innerHTML;
  L.tileLayer(setup.tiles, { attribution, referrerPolicy: "origin" }).addTo(map);
}
map.on("moveend", refresh);
choices.addEventListener("submit", (event) => event.preventDefault());
choices.addEventListener("input", refresh);
void refresh();
void loadCountries().then(drawLand);
