// The frame around the views: which one shows, the connection, the token and the theme.
import { token } from "./api.js";
import { ModelFeed, OverviewFeed } from "./feeds.js";
import { clock, sentence } from "./format.js";
import { Component, html, render } from "./html.js";
import { ModelView } from "./model.js";
import { Overview } from "./overview.js";
import { Empty, Icon, Loading, Name } from "./parts.js";
import { SignIn } from "./sign-in.js";
import { onSystemTheme, theme, toggleTheme } from "./theme.js";

class App extends Component {
  refresh = () => this.forceUpdate();

  open = () => {
    const model = new URLSearchParams(location.hash.slice(1)).get("model");
    this.feed?.stop();
    this.feed = model ? new ModelFeed(model, this.refresh) : new OverviewFeed(this.refresh);
    this.feed.loop.now();
    document.title = model ? `${model} · Voronoid` : "Voronoid";
    this.refresh();
  };

  componentDidMount() {
    addEventListener("hashchange", () => {
      this.open();
      document.querySelector("main").focus({ preventScroll: true });
    });
    onSystemTheme(this.refresh);
    this.open();
  }

  view() {
    const { feed } = this;
    const { data, error, model } = feed;
    if (error?.status === 401) return html`<${SignIn} onToken=${this.open} />`;
    if (feed.refused || error?.status === 404) {
      const title = feed.refused ? "Not allowed" : "No such model";
      return html`<${Empty} title=${title}>${sentence(error.message)} <a href="#">See all models</a><//>`;
    }
    const view = data && html`<${model ? ModelView : Overview} key=${model} feed=${feed} stale=${Boolean(error)} />`;
    return html`
      ${error && html`
        <p class="verdict bad" role="alert">
          <${Icon} name="cross" />
          <span>
            <b>Disconnected.</b> ${sentence(error.message)} Trying again.
            ${data && ` What you see is from ${clock(feed.heard)}.`}
          </span>
        </p>`}
      ${view ?? (!error && html`<${Loading} />`)}`;
  }

  render() {
    if (!this.feed) return null;
    const { data, error, model, refused } = this.feed;
    const answered = !error || error.status === 404;
    const [tone, word] = !answered ? ["bad", "Disconnected"] : data || error ? ["good", "Live"] : ["idle", "Connecting"];
    const other = theme() === "dark" ? "light" : "dark";
    return html`
      <header class="top">
        <a class="brand" href="#"><img src="static/icon.svg" alt="" />Voronoid</a>
        <nav aria-label="Breadcrumb">
          <a href="#">Models</a>${model && html`<span aria-hidden="true">/</span><${Name} text=${model} />`}
        </nav>
        ${!refused && html`<span class="connection ${tone}" role="status">${word}</span>`}
        ${data && token.get() && html`<span class="viewer"><${Name} text=${data.viewer.name} /> · ${data.viewer.role}</span>`}
        ${token.get() && error?.status !== 401 && html`
          <button onClick=${() => (token.forget(), this.open())}>Sign out</button>`}
        <button class="quiet" aria-label="Use the ${other} theme" title="Use the ${other} theme"
          onClick=${() => (toggleTheme(), this.refresh())}><${Icon} name="theme" /></button>
      </header>
      <main tabindex="-1">${this.view()}</main>`;
  }
}

render(html`<${App} />`, document.getElementById("app"));
