// What reports and the dashboard both build their pages with.
function append(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function drawFigure(plot, figure) {
  return Plotly.react(plot, figure.data, figure.layout, { responsive: true, displayModeBar: false, doubleClick: "reset" });
}
