// repeat waits for each call to end, and rests while the tab is hidden, so a slow or unwatched node is not asked more.
export async function repeat(call, gap, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await call();
    await new Promise(wake => setTimeout(wake, gap));
  }
}
