import { render } from "preact";
import { App } from "./app.tsx";
import { signIn } from "./data/access.ts";
import { stayLive } from "./data/live.ts";
import { place } from "./data/place.ts";
import { prefetch } from "./data/query.ts";

await signIn();
const { team } = place.get();
if (team) prefetch("team.status", { team });
stayLive();
render(<App />, document.getElementById("board") as HTMLElement);
