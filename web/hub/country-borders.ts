/** Natural Earth's countries, which ship with the hub so that the map needs no tile server. */

import { feature } from "topojson-client";
import address from "world-atlas/countries-50m.json?url";

type Ring = GeoJSON.Position[];

const RENAMED: Record<string, string> = { Macedonia: "North Macedonia", Turkey: "Türkiye" };

export interface Country {
  name: string;
  /** Outlines and holes alike, as latitude and longitude. */
  rings: [number, number][][];
}

export async function loadCountries(): Promise<Country[]> {
  const world = await (await fetch(address)).json();
  type Shape = GeoJSON.Polygon | GeoJSON.MultiPolygon;
  type Countries = GeoJSON.FeatureCollection<Shape, { name: string }>;
  const { features } = feature(world, world.objects.countries) as unknown as Countries;
  return features
    .filter(({ properties }) => properties.name !== "Antarctica")
    .map(({ geometry, properties }) => {
      const rings =
        geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat();
      return { name: RENAMED[properties.name] ?? properties.name, rings: rings.map(unbroken) };
    });
}

/** A ring that crosses 180 degrees, as Russia's does, would be drawn right across the world. */
function unbroken(ring: Ring): [number, number][] {
  const longitudes = ring.map(([longitude = 0]) => longitude);
  const crosses = Math.max(...longitudes) - Math.min(...longitudes) > 300;
  return ring.map(([x = 0, y = 0]) => [y, crosses && x < 0 ? x + 360 : x]);
}
