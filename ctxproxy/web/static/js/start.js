// Runs ahead of the other modules, so that the server works out the first session while they load.

import { prefetch } from "./api.js";
import { currentRoute } from "./router.js";

prefetch("pulse").then((pulse) => {
  const { view, session } = currentRoute();
  const first = view === "s" ? session : !view && pulse?.latest;
  if (first) prefetch(`sessions/${first}/timeline`);
});
