// Lists all that overflows, overlaps, is cut off or is too faint to read.
() => {
  const faults = [], boxes = [], root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("the page scrolls sideways");
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((x) => ((x / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const paper = light(getComputedStyle(root).backgroundColor);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const text = node.data.trim(), parent = node.parentElement, svg = parent.closest("svg");
    if (!text) continue;
    const style = getComputedStyle(parent), ink = light(svg ? style.fill : style.color);
    if (Math.max(ink / paper, paper / ink) < 4.5) faults.push(`faint: ${text}`);
    const frame = (svg ?? parent.closest("td, th, dd, dt, figure, body")).getBoundingClientRect();
    const zoom = svg ? frame.width / svg.viewBox.baseVal.width : 1;
    if (parseFloat(style.fontSize) * zoom < 10) faults.push(`tiny: ${text}`);
    const range = document.createRange();
    range.selectNode(node);
    for (const box of range.getClientRects()) {
      const isOutside = box.left < frame.left - 1 || box.right > frame.right + 1;
      if (isOutside || (svg && (box.top < frame.top - 1 || box.bottom > frame.bottom + 1)))
        faults.push(`cut: ${text}`);
      const pad = box.height / 5; // A font's box is taller than its letters.
      boxes.push({ node, text, left: box.left, right: box.right, top: box.top + pad, bottom: box.bottom - pad });
    }
  }
  boxes.sort((a, b) => a.top - b.top);
  boxes.forEach((a, i) => {
    for (let j = i + 1; j < boxes.length && boxes[j].top < a.bottom; j++) {
      const b = boxes[j], shared = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      if (a.node !== b.node && shared > 0.5) faults.push(`overlap: ${a.text} | ${b.text}`);
    }
  });
  return faults;
}
