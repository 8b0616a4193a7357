// Values in an html`` template become text nodes or attributes. They are never parsed as markup.
import htm from "./vendor/htm-3.1.1/htm.mjs";
import { h } from "./vendor/preact-11.3.0/preact.mjs";

export { Component, createRef, render } from "./vendor/preact-11.3.0/preact.mjs";
export const html = htm.bind(h);
