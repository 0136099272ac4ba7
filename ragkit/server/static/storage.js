// Keeps values in the browser. One that forbids storage keeps them until the page is loaded again.

const unstored = new Map();

/** `area` is "localStorage" or "sessionStorage". Each address of an app has its own keys. */
export function recall(area, key) {
  try {
    return JSON.parse(window[area].getItem(`ragkit:${location.pathname}:${key}`));
  } catch {
    return unstored.get(key) ?? null;
  }
}

export function remember(area, key, value) {
  try {
    window[area].setItem(`ragkit:${location.pathname}:${key}`, JSON.stringify(value));
  } catch {
    unstored.set(key, value);
  }
}
