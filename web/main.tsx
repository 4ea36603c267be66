import { render } from "preact";
import { App } from "./app.tsx";
import { signIn } from "./data/access.ts";
import { stayLive } from "./data/live.ts";

await signIn();
stayLive();
render(<App />, document.getElementById("board") as HTMLElement);
