package demo

import (
	"math"
	"math/rand/v2"

	"onnxtui/internal/app/trainer"
	"onnxtui/internal/base/array"
)

const (
	imageSize = 16
	channels  = 3
	samples   = 2400
)

// A shape is a class of the task. covers reports whether the shape covers a point, in a frame where its radius is about 1.
type shape struct {
	name   string
	covers func(x, y float64) bool
}

var shapes = []shape{
	{"circle", func(x, y float64) bool { return x*x+y*y < 0.85 }},
	{"square", func(x, y float64) bool { return max(math.Abs(x), math.Abs(y)) < 0.82 }},
	{"triangle", func(x, y float64) bool { return y < 0.8 && math.Abs(x) < (y+1.05)*0.57 }},
	{"cross", func(x, y float64) bool {
		return max(math.Abs(x), math.Abs(y)) < 1 && min(math.Abs(x), math.Abs(y)) < 0.28
	}},
	{"ring", func(x, y float64) bool { return x*x+y*y < 1 && x*x+y*y > 0.36 }},
	{"heart", func(x, y float64) bool {
		x, y = 1.12*x, 0.14-1.12*y
		r := x*x + y*y - 1
		return r*r*r < x*x*y*y*y
	}},
}

// Data draws the task's images, which are the same every time: one shape each, of random colour, size and tilt, on a noisy background.
func Data() *trainer.Data {
	const pixels = channels * imageSize * imageSize
	random, images, classes := rand.New(rand.NewPCG(3, 4)), make([]float32, samples*pixels), make([]int64, samples)
	for i := range classes {
		classes[i] = int64(i % len(shapes))
		draw(images[i*pixels:][:pixels], shapes[classes[i]], random)
	}
	return &trainer.Data{Name: "the demo's shapes", Arrays: map[string]*array.Array{
		inputName: array.Of(images, samples, channels, imageSize, imageSize), trainer.TargetKey: array.Of(classes, samples),
	}}
}

func draw(image []float32, s shape, random *rand.Rand) {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	radius := between(4.6, 6.8)
	maxShift := imageSize/2 - radius - 0.5
	centreX, centreY := imageSize/2+between(-maxShift, maxShift), imageSize/2+between(-maxShift, maxShift)
	sin, cos := math.Sincos(between(-0.25, 0.25))
	foreground, background := colour(random.Float64(), between(0.3, 0.7)), between(0.1, 0.16)
	for pixel := range imageSize * imageSize {
		const subsamples = 3 // points along each side of a pixel, which smooth the edges
		covered := 0.0
		for point := range subsamples * subsamples {
			x := float64(pixel%imageSize) + (float64(point%subsamples)+0.5)/subsamples - centreX
			y := float64(pixel/imageSize) + (float64(point/subsamples)+0.5)/subsamples - centreY
			if s.covers((x*cos-y*sin)/radius, (x*sin+y*cos)/radius) {
				covered += 1.0 / (subsamples * subsamples)
			}
		}
		grey := background + between(-0.03, 0.03)
		for c := range channels {
			image[c*imageSize*imageSize+pixel] = float32(min(covered*foreground[c]+(1-covered)*grey, 1))
		}
	}
}

// colour returns the red, green and blue of a bright colour. Each argument is from 0 to 1.
func colour(hue, saturation float64) (rgb [channels]float64) {
	for c := range rgb {
		rgb[c] = 1 - saturation*(0.5-0.5*math.Cos(2*math.Pi*(hue-float64(c)/channels)))
	}
	return rgb
}
