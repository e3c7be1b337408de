// An identity provider sends its window back here. The page that opened the window finishes.

new BroadcastChannel("single-sign-on").postMessage(location.href);
history.replaceState(null, "", location.pathname);
window.close();
