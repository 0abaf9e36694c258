// Appended to a page that `show` wrote, for a 256x128 transposition. It uses the page as a person
// would, and leaves its verdict in the title.
try {
  const expect = (holds, what) => { if (!holds) throw new Error(what); };
  const trail = () => document.getElementById("trail").textContent;
  const point = (type, view, row, column) => {
    const [x, y] = view.cornerOf(row * view.grid.columns.length + column), frame = view.canvas.getBoundingClientRect();
    view.canvas.dispatchEvent(new MouseEvent(type, { clientX: frame.left + x + view.width / 2, clientY: frame.top + y + view.height / 2 }));
  };
  const pixelOf = (view, i) => view.canvas.getContext("2d").getImageData(...view.cornerOf(i).map(corner => corner + 1), 1, 1).data;

  const [first] = views, last = views.at(-1);
  expect(first.grid.rows.length === 256 && first.grid.columns.length === 128, "the tile is 256 by 128");
  expect(first.sight[1] >= 256 * first.height, "the whole tile is in sight");
  const colour = "#" + [...pixelOf(first, 0).slice(0, 3)].map(part => part.toString(16).padStart(2, "0")).join("");
  expect(colour === picture.colours[0], `thread 0's cell is painted ${colour}`);

  point("mousemove", first, 37, 70);
  for (const tensor of ["x", "loaded", "lds", "transposed", "y"]) expect(trail().includes(`${tensor}(37,70)`), `the trail reaches ${tensor}: ${trail()}`);
  expect(last.followed.length === 1, "the last grid marks the element");

  point("click", first, 37, 70);
  point("mousemove", first, 0, 0);
  expect(trail().includes("x(37,70)"), "a click keeps the element");
  first.canvas.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
  expect(trail().includes("y(37,71)"), "an arrow key moves it");

  for (let i = 0; i < 4; ++i) document.querySelector("button").click();
  expect(first.isLabelled && first.port.scrollLeft > 0, "zooming in shows labels, and keeps the element in sight");
  document.title = "page test passed";
} catch (error) {
  document.title = `page test failed: ${error.message}`;
}
