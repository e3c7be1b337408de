/**
 * Calls `run` once, when `element` first comes into view.
 * @param {Element} element
 * @param {() => unknown} run
 * @param {IntersectionObserverInit} [options]
 */
export function whenSeen(element, run, options) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    run();
  }, options);
  observer.observe(element);
}
