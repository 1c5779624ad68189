// Runs before a page's own scripts, and tells when the page has nothing left to do.
//
// The page's timers run on a clock of their own. It stands still while a request is out, and otherwise jumps to the
// next timer. So a pause of seconds costs nothing, and a crawl's delay trips none of the page's own timeouts.
(userAgent => {
  const define = (owner, name, get) => Object.defineProperty(owner, name, {get, configurable: true});
  const wrap = (owner, name, around) => {
    const own = owner?.[name];
    if (own) owner[name] = function (...values) { return around(() => own.apply(this, values), this, ...values); };
  };

  define(Navigator.prototype, 'userAgent', () => userAgent);
  define(Navigator.prototype, 'appVersion', () => userAgent);
  Navigator.prototype.sendBeacon = () => true;
  delete Navigator.prototype.serviceWorker;
  for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport', 'SharedWorker']) delete window[name];
  Object.assign(window, {alert() {}, print() {}, confirm: () => true, prompt: () => null, open: () => null});
  if (window !== top || !location.protocol.startsWith('http')) return;

  window.name = '';
  for (const name of ['localStorage', 'sessionStorage']) { // what the last page left is cleared at the first use
    const own = Object.getOwnPropertyDescriptor(window, name).get;
    let storage;
    define(window, name, () => storage ?? ((storage = own.call(window)).clear(), storage));
  }

  const realTimeout = setTimeout.bind(window), realClear = clearTimeout.bind(window), realFrame = requestAnimationFrame.bind(window);
  const realNow = performance.now.bind(performance), RealDate = Date, RealPromise = Promise, stringify = JSON.stringify;
  const channel = new MessageChannel(), post = channel.port2.postMessage.bind(channel.port2);
  const turn = () => new RealPromise(done => { channel.port1.onmessage = done; post(0); });
  const sleep = ms => new RealPromise(done => realTimeout(done, ms));
  const frame = () => new RealPromise(done => { realFrame(done); realTimeout(done, 1000); });

  const seen = {unwatched: false, stores: false, socket: false, threw: '', unreadable: '', leaves: '', posts: false, stumbled: false};
  let activity = 0, needsFrame = false, observes = false, closed = false, wake = () => {};

  // Work that ends by itself: requests, the reading of their bodies, scripts that load. Some is sure to, unless a site holds it.
  const pending = new Set(), abandoned = new Set();
  const begin = isSure => {
    const end = () => { pending.delete(end); abandoned.delete(end); activity++; wake(); };
    pending.add(Object.assign(end, {isSure, began: realNow()}));
    return end;
  };
  const watch = (promise, isSure) => promise.finally(begin(isSure));
  const watchAll = (owner, ...names) => names.forEach(name => wrap(owner, name, call => watch(call(), true)));
  watchAll(Blob.prototype, 'text', 'arrayBuffer');
  wrap(ReadableStreamDefaultReader.prototype, 'read', call => watch(call()));
  watchAll(WebAssembly, 'compile', 'instantiate', 'compileStreaming', 'instantiateStreaming');
  watchAll(window.SubtleCrypto?.prototype, 'digest', 'decrypt', 'encrypt', 'sign', 'verify', 'importKey', 'deriveKey', 'deriveBits', 'generateKey', 'exportKey');
  // The browser answers these from another process, and a page may ask them before each request, as axios does for its cookie.
  watchAll(window.CookieStore?.prototype, 'get', 'getAll', 'set', 'delete');
  watchAll(window.Cache?.prototype, 'match', 'matchAll', 'put', 'keys', 'delete');
  watchAll(window.CacheStorage?.prototype, 'match', 'has', 'keys');
  watchAll(window.StorageManager?.prototype, 'estimate', 'persist', 'persisted');
  watchAll(window.NavigatorUAData?.prototype, 'getHighEntropyValues');
  watchAll(window.Permissions?.prototype, 'query');
  watchAll(Request.prototype, 'text', 'json', 'arrayBuffer', 'blob');
  const askForLock = window.LockManager?.prototype.request; // only the wait is watched, as a page may keep a lock for good
  if (askForLock) LockManager.prototype.request = function (...values) {
    const end = begin(), granted = values.pop();
    return askForLock.call(this, ...values, lock => (end(), granted(lock))).finally(end);
  };
  for (const name of ['postTask', 'yield']) wrap(window.Scheduler?.prototype, name, call => watch(call()));
  for (const owner of [MessagePort.prototype, window]) wrap(owner, 'postMessage', call => (activity++, call()));

  // Timers. One that runs again and again, and adds nothing to the page, uses up its credit and no longer moves the clock.
  const CREDIT = 100, REPEATED_REQUEST = 34;
  const timers = new Map(), spent = new Map(), asked = new Set();
  const BEAT = 1000; // the page is reported before a timer this slow, and after this much of quicker ones
  let clock = 0, skew = 0, lastTimer = 0, running = null;
  const now = () => realNow() + skew;
  const arm = (id, timer) => (timers.set(id, Object.assign(timer, {due: clock + timer.delay, at: now() + timer.delay})), id);
  const schedule = (callback, delay, values, repeats) => {
    delay = Math.max(repeats ? 4 : 0, +delay || 0);
    const run = typeof callback === 'function' ? () => callback.apply(window, values()) : () => (0, eval)(callback);
    return arm(++lastTimer, {run, delay, repeats, name: delay + String(callback).slice(0, 200)});
  };
  const cancel = id => { timers.delete(+id); };
  Object.assign(window, {
    setTimeout: (callback, delay, ...values) => schedule(callback, delay, () => values),
    setInterval: (callback, delay, ...values) => schedule(callback, delay, () => values, true),
    requestAnimationFrame: callback => schedule(callback, 16, () => [now()]),
    requestIdleCallback: callback => schedule(callback, 1, () => [{didTimeout: false, timeRemaining: () => 50}]),
    clearTimeout: cancel, clearInterval: cancel, cancelAnimationFrame: cancel, cancelIdleCallback: cancel,
  });
  AbortSignal.timeout = delay => {
    const controller = new AbortController();
    schedule(() => controller.abort(new DOMException('signal timed out', 'TimeoutError')), delay, () => []);
    return controller.signal;
  };
  const realDate = RealDate.now, date = () => Math.floor(realDate() + skew);
  performance.now = now;
  RealDate.now = date;
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {construct: (own, values, as) => Reflect.construct(own, values.length ? values : [date()], as)});
  const spend = cost => { if (running) spent.set(running, (spent.get(running) ?? 0) + cost); };
  const nextTimer = (until, all) => {
    let next;
    for (const entry of timers) {
      if (entry[1].due <= until && (!next || entry[1].due < next[1].due) && (all && entry[1].delay || !(spent.get(entry[1].name) >= CREDIT))) next = entry;
    }
    return next;
  };
  const fire = ([id, timer]) => {
    clock = Math.max(clock, timer.due);
    skew += Math.max(0, timer.at - now());
    timers.delete(id);
    if (timer.repeats) arm(id, timer);
    running = timer.name;
    spend(timer.delay ? 1 : 0.02);
    try { timer.run(); } catch (error) { reportError(error); }
  };

  const fireNow = entry => { entry[1].due = clock; fire(entry); };

  // A quick timer that writes digits may be counting up to a value. It can be run on alone, while the others stand still.
  const SLOWEST_COUNT = 250, MOST_COUNTS = 2500, writesDigits = new Set(), polls = new Set();
  const nextCount = () => [...timers].filter(([, timer]) => timer.delay <= SLOWEST_COUNT && writesDigits.has(timer.name) && !polls.has(timer.name))
    .reduce((first, entry) => first?.[1].at <= entry[1].at ? first : entry, null);

  // Requests. One whose answer the page never looks at is a beacon, whatever became of it.
  const unread = new Map(), read = new Set(), addressOf = new WeakMap();
  const resolve = address => URL.parse(address, document.baseURI)?.href.split('#')[0] ?? '';
  const send = (address, body) => {
    const name = (address + (typeof body === 'string' ? body : '')).replace(/0\.\d{6,}|\d{10,}/g, '');
    if (asked.has(name)) {
      spend(REPEATED_REQUEST);
      polls.add(running);
    }
    asked.add(name);
  };
  wrap(window, 'fetch', (call, _, target, options) => {
    if (closed) return new RealPromise(() => {});
    const address = resolve(target?.url ?? target);
    send(address, options?.body);
    return watch(call().then(response => {
      addressOf.set(response, address);
      unread.set(address, true);
      read.delete(address);
      return response;
    }), true);
  });
  const statusOf = new Map([Response, XMLHttpRequest].map(kind => [kind, Object.getOwnPropertyDescriptor(kind.prototype, 'status').get]));
  let lastIsMissing = false, sawMissing = false; // of the answers that the page has looked at
  const look = response => {
    read.add(addressOf.get(response));
    for (const [kind, status] of statusOf) if (response instanceof kind) sawMissing = (lastIsMissing = [404, 410].includes(status.call(response))) || sawMissing;
  };
  for (const name of ['ok', 'status', 'body', 'headers']) {
    const own = Object.getOwnPropertyDescriptor(Response.prototype, name).get;
    define(Response.prototype, name, function () { look(this); return own.call(this); });
  }
  wrap(Response.prototype, 'clone', (call, response) => (look(response), call()));
  for (const name of ['text', 'blob', 'bytes', 'arrayBuffer', 'formData']) wrap(Response.prototype, name, (call, response) => (look(response), watch(call(), response.url.startsWith('http'))));
  wrap(Response.prototype, 'json', (call, response) => (look(response), watch(call().catch(error => {
    if (error.name === 'SyntaxError' && response.status === 200) seen.unreadable ||= response.url;
    throw error;
  }), response.url.startsWith('http'))));
  wrap(XMLHttpRequest.prototype, 'open', (call, request, _, address) => (addressOf.set(request, resolve(address)), call()));
  wrap(XMLHttpRequest.prototype, 'send', (call, request, body) => {
    if (closed) return;
    const address = addressOf.get(request);
    send(address, body);
    call();
    if (request.readyState === request.DONE) return void read.add(address);
    const end = begin(true);
    EventTarget.prototype.addEventListener.call(request, 'loadend', () => { unread.set(address, true); end(); }, {once: true});
    read.delete(address);
  });
  Object.defineProperty(XMLHttpRequest.prototype, 'timeout', {get: () => 0, set() {}, configurable: true}); // it would run on the real clock
  for (const name of ['status', 'response', 'responseText', 'responseXML']) {
    const own = Object.getOwnPropertyDescriptor(XMLHttpRequest.prototype, name).get;
    define(XMLHttpRequest.prototype, name, function () { look(this); return own.call(this); });
  }

  // No image is fetched, but a page may wait for its images before it goes on.
  const images = new Set(), loaded = new WeakSet(), source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, 'src');
  Object.defineProperty(HTMLImageElement.prototype, 'src', {...source, set(address) { images.add(this); source.set.call(this, address); }});
  HTMLImageElement.prototype.decode = async () => {};
  const loadImages = () => {
    const waiting = [...images, ...document.images].filter(image => !loaded.has(image) && loaded.add(image));
    images.clear();
    waiting.forEach(image => image.dispatchEvent(new Event('load')));
    return waiting.length > 0;
  };
  // An animation is not waited for either.
  const endAnimations = () => {
    const ending = document.getAnimations().filter(animation => animation.playState === 'running' && animation.playbackRate && animation.effect?.getComputedTiming().endTime < Infinity);
    ending.forEach(animation => animation.finish());
    return needsFrame = ending.length > 0;
  };

  // What cannot be watched to its end is noted, and such a page is given some time.
  const workers = new Set();
  const onNew = (name, note) => window[name] = new Proxy(window[name], {construct(own, values, as) {
    const made = Reflect.construct(own, values, as);
    note(made, ...values);
    return made;
  }});
  onNew('Worker', worker => { seen.unwatched = true; workers.add(worker); });
  wrap(Worker.prototype, 'terminate', (call, worker) => (workers.delete(worker), call()));
  wrap(Worker.prototype, 'postMessage', (call, worker) => (call(), worker.addEventListener('message', begin(), {once: true})));
  for (const name of ['WebSocket', 'EventSource']) onNew(name, () => seen.socket = true);
  for (const owner of [IDBFactory.prototype, window.CacheStorage?.prototype]) wrap(owner, 'open', call => (seen.unwatched = seen.stores = true, call()));
  wrap(FileReader.prototype, 'readAsText', call => (seen.unwatched = true, call()));
  for (const kind of [IntersectionObserver, ResizeObserver]) wrap(kind.prototype, 'observe', call => (observes = needsFrame = true, call()));

  // A part that holds a wanted value may put that right only once it comes into view. It is told that it has, as are the
  // parts like it. To scroll there would load more of a list too.
  const callbacks = new WeakMap(), watched = new Map(); // by observer
  onNew('IntersectionObserver', (observer, callback) => callbacks.set(observer, callback));
  wrap(IntersectionObserver.prototype, 'observe', (call, observer, part) => (call(), void watched.set(observer, (watched.get(observer) ?? new Set()).add(part))));
  wrap(IntersectionObserver.prototype, 'unobserve', (call, observer, part) => (watched.get(observer)?.delete(part), call()));
  wrap(IntersectionObserver.prototype, 'disconnect', (call, observer) => (watched.delete(observer), call()));
  const unseen = () => [...watched].flatMap(([observer, parts]) => [...parts].filter(part => part.getBoundingClientRect().bottom > innerHeight).map(part => ({observer, part})));
  const reveal = values => {
    const wanted = new Set(values), kindOf = part => part.localName + ' ' + part.getAttribute('class'), all = unseen();
    const holds = element => wanted.has(element.textContent.trim().replace(/\s+/g, ' ')) || [...element.attributes].some(({value}) => wanted.has(value));
    const kinds = new Set(all.filter(({part}) => [part, ...part.querySelectorAll('*')].some(holds)).map(({part}) => kindOf(part)));
    for (const {observer, part} of all.filter(({part}) => kinds.has(kindOf(part)))) {
      const box = part.getBoundingClientRect();
      const entry = {target: part, time: now(), isIntersecting: true, intersectionRatio: 1, boundingClientRect: box, intersectionRect: box, rootBounds: box};
      try { callbacks.get(observer).call(observer, [entry], observer); } catch (error) { reportError(error); }
    }
    return kinds.size > 0;
  };

  // A listener in the capture phase is a framework's, which has one for every event.
  let listens = false;
  wrap(EventTarget.prototype, 'addEventListener', (call, _, type, __, options) => (listens ||= type === 'scroll' && !(options?.capture ?? options === true), call()));
  const heedsScroll = () => listens || !!(window.onscroll || document.onscroll);

  const loading = new Map();
  new MutationObserver(changes => {
    activity++;
    needsFrame = observes;
    if (running && !writesDigits.has(running) && changes.some(change => [change.target, ...change.addedNodes].some(node =>
      (node !== change.target || change.type === 'characterData') && /\d/.test(node.textContent)))) writesDigits.add(running);
    if (document.readyState === 'loading') return; // the load event waits for those
    for (const change of changes) for (const node of change.addedNodes) {
      const loads = node.localName === 'script' ? node.src && !node.noModule && /^$|script|module/.test(node.type) : node.localName === 'link' && node.rel === 'stylesheet';
      if (loads && !loading.has(node)) {
        loading.set(node, begin());
        for (const event of ['load', 'error']) node.addEventListener(event, loading.get(node));
      }
    }
  }).observe(document, {childList: true, subtree: true, characterData: true, attributes: true});
  addEventListener('load', begin());
  const noteError = text => {
    seen.threw ||= text;
    seen.stumbled ||= lastIsMissing;
  };
  addEventListener('error', event => noteError(event.message ?? ''));
  addEventListener('unhandledrejection', event => noteError(String(event.reason)));
  navigation.addEventListener('navigate', event => { // crawlgate follows it, as it does any redirect
    if (event.destination.sameDocument || closed) return;
    event.preventDefault();
    if (event.downloadRequest === null && event.destination.url.startsWith('http')) Object.assign(seen, {leaves: event.destination.url, posts: !!event.formData});
  });

  const isShown = element => element.checkVisibility({visibilityProperty: true, opacityProperty: true});
  // The hints are parts of the text, which spare a look at every element.
  const showsText = (hints, pattern) => {
    const texts = document.evaluate(`//body//*[not(self::script)][text()[${hints.map(hint => `contains(., "${hint}")`).join(' or ')}]]`, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return Array.from({length: texts.snapshotLength}, (_, i) => texts.snapshotItem(i)).some(element => pattern.test(element.textContent) && isShown(element));
  };
  const showsLoading = () => showsText(['oading', 'lease wait'], /^\s*(loading|please wait)([\w ,]{0,30}(\.\.\.|…))?\s*$/i) ||
    [...document.querySelectorAll('[aria-busy=true], [class*=skeleton i], [class*=spinner i]')].some(isShown);
  const showsError = () => showsText(['wrong', 'load', 'fetch', 'occurred'], /^.{0,30}(something went wrong|an error (has )?occurred|(failed to|unable to|could ?n.?t( be)?|error) (load|fetch)).{0,80}$/is);
  const firstPath = location.pathname;
  const markup = () => {
    let root = document.documentElement;
    const needsBase = location.pathname !== firstPath && !root.querySelector('base[href]'); // its links are relative to where it has moved
    if (needsBase || root.querySelector('noscript')) {
      root = document.implementation.createHTMLDocument().importNode(root, true);
      root.querySelectorAll('noscript').forEach(element => element.remove());
      if (needsBase) root.querySelector('head')?.append(Object.assign(document.createElement('base'), {href: location.origin + location.pathname + location.search}));
    }
    return (document.compatMode === 'BackCompat' ? '' : '<!DOCTYPE html>') + root.outerHTML;
  };

  // Goes down a screen at a time where the page watches what is in view.
  const scroll = async () => {
    const boxes = [...document.querySelectorAll('body, body *')].filter(box => box.scrollHeight > box.clientHeight + 1 && box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY));
    for (const box of [document.scrollingElement, ...boxes]) {
      const end = box.scrollHeight, stride = observes || heedsScroll() ? box.clientHeight : end;
      for (let to = Math.max(0, box.scrollTop - stride), last = false; !last; to += stride) {
        last = to + box.clientHeight >= end || !stride;
        const newest = lastTimer;
        box.scrollTo({top: to, behavior: 'instant'});
        await frame();
        for (const entry of [...timers]) if (entry[0] > newest && entry[1].delay < BEAT && timers.has(entry[0])) fireNow(entry); // a handler that is throttled
      }
      (box === document.scrollingElement ? document : box).dispatchEvent(new Event('scroll', {bubbles: true})); // a short page has not moved
    }
    needsFrame = true;
  };
  const buttons = css => css ? [...document.querySelectorAll(css)].filter(element => element.checkVisibility()) : [];
  const isEnabled = element => !element.disabled && element.ariaDisabled !== 'true';
  const click = css => {
    const button = buttons(css).findLast(isEnabled);
    button?.click();
    return !!button;
  };
  // offer returns the text of a button for more rows that the selector misses.
  const offer = css => [...document.querySelectorAll('button, a, [role=button]')].find(element =>
    /^\s*(load more|(load|show|view|see) (\d+ )?more (results|products|items)|mehr laden|meer laden|charger plus|cargar más|carregar mais|carica altri|加载更多)[^\p{L}\d]*$/iu.test(element.textContent) && isShown(element) && isEnabled(element) &&
    !(css && (element.closest(css) || element.querySelector(css))))?.textContent.trim() ?? '';
  // paged returns the text and the links around a pager whose "Next" is no link.
  const paged = () => {
    const isNext = element => /^\W*next( page)?\W*$/i.test(element.ariaLabel ?? element.textContent) && isShown(element) && isEnabled(element) && !element.closest('[class*=disabled]');
    const next = [...document.querySelectorAll('button, a:not([href]), a[href="#"]')].find(element => isNext(element) && element.closest('[class*=pagina i], [class*=paging i], [class*=pager i], [aria-label*=pagina i]'));
    let part = next?.parentElement;
    while (part && !part.querySelector('table, h2, h3, h4, img, p') && part.textContent.replace(/\s/g, '').length < 150) part = part.parentElement;
    return part ? [part.textContent.replace(/\s+/g, ' '), ...[...part.querySelectorAll('a[href]')].map(link => link.getAttribute('href'))].join(' ') : '';
  };

  // drain returns false if something is still pending at the deadline.
  const drain = async deadline => {
    for (let calm = 0, last = -1; calm < 3; last = activity, await turn()) {
      calm = activity === last ? calm + 1 : 0;
      if (pending.size || document.readyState === 'loading') {
        if (realNow() >= deadline) return false;
        await new RealPromise(done => { const id = realTimeout(done, Math.min(100, deadline - realNow())); wake = () => { realClear(id); done(); }; });
        calm = 0;
      } else if (realNow() >= deadline) { // it changes without end
        seen.unwatched = true;
        break;
      }
    }
    return true;
  };

  const MOST_NUDGES = 20, AFTER_REVEAL = 3000, elements = document.getElementsByTagName('*');
  let most = 0, grewAt = 0, horizon = 0, clicked = false, step = null, reported = -1, beat = BEAT, hasAbandoned = false;
  const settle = async order => {
    // What has only just begun may not have reached crawlgate, which then could not know that the page needs it.
    const mayBeHeld = end => order.held && (hasAbandoned || realNow() - end.began > order.patience / 2);
    if (order.abandon) pending.forEach(end => { if (!end.isSure || mayBeHeld(end)) { abandoned.add(end); pending.delete(end); } });
    hasAbandoned = order.abandon;
    if (order.resume) abandoned.forEach(end => { pending.add(end); abandoned.delete(end); });
    if (order.stay) seen.leaves = '';
    if (order.scroll || order.click || order.reveal) reported = -1;
    if (order.scroll || order.click) {
      step = order;
      asked.clear();
      spent.clear();
      running = null;
      if (order.scroll) await scroll();
      clicked = !!order.click && click(order.click);
    }
    if (order.reveal && reveal(order.reveal)) horizon = Math.max(clock, horizon) + AFTER_REVEAL;
    const countUntil = now() + order.count;
    if (order.pause) await sleep(order.pause);
    if (order.pause || order.ahead) horizon = Math.max(clock, horizon) + (order.pause || order.ahead);
    let midway = false;
    for (let next, nudges = 0, counts = 0, resumes = order.onward; ; ) { // a carousel would take nudges without end
      if (!await drain(realNow() + order.patience)) return stringify({waiting: true});
      if (elements.length > most) {
        [most, grewAt] = [elements.length, clock];
        if (!order.pause && !(spent.get(running) > REPEATED_REQUEST)) spent.delete(running);
      }
      if (seen.leaves && seen.leaves !== location.href) break;
      next = nextTimer(horizon, order.pause);
      const isBeat = next && !order.pause && (next[1].delay >= BEAT || next[1].due >= beat);
      if (next && !(isBeat && activity !== reported && !resumes)) {
        resumes = false;
        if (isBeat) beat = next[1].due + BEAT;
        if (order.pause && next[1].due < horizon - order.pause) next[1].due = horizon; // it is not made up for
        fire(next);
      } else if (order.count && ++counts <= MOST_COUNTS && (next = nextCount()) && next[1].at <= countUntil) {
        fireNow(next);
      } else if (needsFrame) {
        await frame();
        await frame();
        needsFrame = false;
      } else if (++nudges > MOST_NUDGES || !(loadImages() || endAnimations())) {
        midway = !!isBeat;
        break;
      }
    }
    reported = activity;
    return stringify({
      ...seen, midway, clock: Math.round(clock), path: location.pathname, works: workers.size > 0, heedsScroll: heedsScroll(), clicked, counting: !!nextCount(), unseen: unseen().length > 0, timers: timers.size, elements: most, growing: !order.pause && timers.size > 0 && grewAt > horizon - 5000,
      disabled: buttons(step?.click).length > 0 && !buttons(step.click).some(isEnabled), offers: offer(step?.click), paged: paged(), apologises: sawMissing && showsError(),
      loading: showsLoading(), cookies: document.cookie, unread: [...unread.keys()].filter(address => !read.has(address)),
    }) + '\n' + markup();
  };
  const close = () => {
    closed = true;
    workers.forEach(worker => worker.terminate());
    document.querySelectorAll('iframe').forEach(element => element.remove());
  };
  Object.defineProperty(window, '__crawlgate', {value: Object.freeze({settle, close})});
})
