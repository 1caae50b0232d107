/** Where the phone is. Ask only after the user has agreed. */

import type { Place } from "../checks/check";

export function getLocation(): Promise<Place | "denied" | "unavailable"> {
  return new Promise((resolve) => {
    if (!navigator.geolocation) return resolve("unavailable");
    navigator.geolocation.getCurrentPosition(
      ({ coords }) =>
        resolve({
          latitude: Number(coords.latitude.toFixed(5)),
          longitude: Number(coords.longitude.toFixed(5)),
          accuracy_m: Math.ceil(coords.accuracy),
        }),
      (error) => resolve(error.code === error.PERMISSION_DENIED ? "denied" : "unavailable"),
      // With no signal only satellites give a fix, and they are slow.
      { enableHighAccuracy: true, timeout: 60_000, maximumAge: 60_000 },
    );
  });
}
