// Outside the bundle, which an old browser cannot parse. The app removes the notice as it starts.
addEventListener("load", () => {
  for (const notice of document.querySelectorAll("#not-started")) notice.hidden = false;
});
