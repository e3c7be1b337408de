// An identity provider sends its window back here. The page that opened the window finishes.

import { CHANNEL } from "../api/provider.js";

new BroadcastChannel(CHANNEL).postMessage(location.href);
history.replaceState(null, "", location.pathname);
window.close();
