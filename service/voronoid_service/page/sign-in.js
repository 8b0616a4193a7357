// Asks for a token.
import { token } from "./api.js";
import { html } from "./html.js";

const focus = (input) => input?.focus();

export function SignIn({ onToken }) {
  function submit(event) {
    event.preventDefault();
    token.set(event.target.elements.token.value.trim());
    onToken();
  }
  return html`
    <form class="card sign-in" onSubmit=${submit}>
      <h1>Sign in</h1>
      <p class="muted">This server needs a token. It is kept until you close this tab.</p>
      <label>Token<input name="token" type="password" required pattern="[ -~]+" title="Printable ASCII characters"
        autocomplete="off" ref=${focus} /></label>
      ${token.get() && html`<p class="error" role="alert">The server does not know that token.</p>`}
      <button class="primary">Sign in</button>
    </form>`;
}
