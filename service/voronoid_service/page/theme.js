// Light or dark, and the colours that canvases draw with.

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
root.style.colorScheme = localStorage.getItem("theme") ?? "";

export const theme = () => root.style.colorScheme || (system.matches ? "dark" : "light");
export const onSystemTheme = (listener) => system.addEventListener("change", listener);

export function toggleTheme() {
  root.style.colorScheme = theme() === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.style.colorScheme);
}

const resolved = {};

/** A colour of page.css, as a canvas takes it. */
export function colour(name) {
  const key = `${theme()} ${name}`;
  if (!resolved[key]) {
    const probe = root.appendChild(document.createElement("i"));
    probe.style.color = `var(--${name})`;
    resolved[key] = getComputedStyle(probe).color;
    probe.remove();
  }
  return resolved[key];
}

// Petroff's sequence of ten, which was chosen to stay distinct under colour-vision deficiencies.
export const LABEL_COLOURS = [
  "#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd", "#a96b59", "#e76300", "#b9ac70", "#94a4a2", "#717581",
];
export const VIRIDIS = ["#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725"];

/** The colour of VIRIDIS at a level from 0 to 1. */
export function shade(level) {
  const place = Math.min(Math.max(level || 0, 0), 1) * (VIRIDIS.length - 1);
  const low = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const channel = (stop, at) => parseInt(VIRIDIS[stop].slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => Math.round(channel(low, at) + (place - low) * (channel(low + 1, at) - channel(low, at))));
  return `rgb(${mixed.join(" ")})`;
}
